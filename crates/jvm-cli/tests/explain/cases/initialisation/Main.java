public class Main {
    public static void main(String[] args) {
        Object[] suspect = {Registry.INSTANCE, Colours.RED};
        Object[] sound = {Operation.PLUS, Lazy.EAGER, Empty.NONE, Counted.FIRST, Probe.isNumber("text")};
        try {
            Database.connect();
        } catch (LinkageError ignored) {
        }
        Service.start();
    }
}

class Registry {
    static final Registry INSTANCE = new Registry();
    static int capacity = 16;
    final Object[] slots = new Object[capacity];
}

class Colours {
    static final String RED = Theme.DEFAULT;
    static final String BLUE = String.valueOf("blue");
}

class Theme {
    static final String DEFAULT = "theme of " + Colours.BLUE;
}

enum Operation {
    PLUS { int apply() { return 1; } };
    abstract int apply();
}

class Lazy {
    static final Object EAGER = get();
    static Object cache = new Object();
    static Object get() { return cache != null ? cache : "none"; }
}

class Empty {
    static final Empty NONE = new None();
    private static class None extends Empty {}
}

class Counted {
    static int count;
    static final Counted FIRST = new Counted();
    final int number = count++;
}

class Driver {}

class Database {
    static final Object DRIVER = new Driver();
    static void connect() {}
}

class Service {
    static { Database.connect(); }
    static void start() {}
}

class Probe {
    static boolean isNumber(Object value) {
        try {
            return (Number) value != null;
        } catch (ClassCastException expected) {
            return false;
        }
    }
}
