public class Main {
    public static void main(String[] args) {
        Runnable later = () -> Text.pad("go", 4);
        later.run();
        Chart.draw();
        try {
            Metrics.start();
        } catch (NoClassDefFoundError optional) {
            System.out.println("no metrics");
        }
    }
}

class Sound {
    public static void main(String[] args) { System.out.println(Text.pad("go", 4)); }
}

class Text {
    static String pad(String text, int width) { return text; }
}

class Chart { static void draw() {} }
class Metrics { static void start() {} }
class Pdf {}
class Exporter { Object export() { return new Pdf(); } }
