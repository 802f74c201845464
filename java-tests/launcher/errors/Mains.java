class NoMain {}

class NotStatic {
    public void main(String[] args) {}
}

class NotPublic {
    static void main(String[] args) {}
}

class NotVoid {
    public static int main(String[] args) { return 0; }
}

class Parent {}

class Orphan extends Parent {
    public static void main(String[] args) {}
}

class FailsEarly {
    static int value = 1 / Integer.parseInt("0");

    public static void main(String[] args) {}
}

interface InInterface {
    static void main(String... args) {
        System.out.println("an interface can be started");
    }
}
