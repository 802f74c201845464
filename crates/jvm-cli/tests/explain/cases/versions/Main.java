public class Main {
    static class Derived extends Base {}
    static class Window extends Frame { void draw() {} }
    static class Child extends Parent {}
    static class Both implements Left, Right {}
    static class Job implements Task {}
    static class Kennel { static Animal fetch() { return new Dog(); } }

    static void attempt(Runnable action) {
        try {
            action.run();
        } catch (Throwable ignored) {
        }
    }

    static void save(Object store) { ((Store) store).save(); }

    public static void main(String[] args) {
        if (args.length > 0) Tools.reset();
        attempt(() -> Tools.count++);
        attempt(() -> Tools.limit = 2);
        for (int i = 0; i < 100; i++) attempt(() -> Tools.size());
        attempt(() -> Tools.reset());
        attempt(() -> Tools.open());
        attempt(() -> attempt(Tools::gone));
        attempt(() -> new Shape());
        attempt(() -> ((Reader) null).read());
        attempt(() -> new Derived());
        attempt(() -> new Window());
        attempt(() -> new Child());
        attempt(() -> new Both().turn());
        attempt(() -> ((Task) new Job()).cancel());
        attempt(() -> ((Store) new Tape()).save());
        attempt(() -> save("text"));
        attempt(() -> Kennel.fetch());
        attempt(() -> new Egg());
    }
}
