import static support.Check.*;

import java.util.function.IntFunction;

/** Trains code on one behaviour, then shows it another. Side effects must happen exactly once across the change. */
public class Speculation {
    static final Object LOCK = new Object();
    static int effects;

    /** Calls with 0 until the code is hot, then with each surprise, training again in between. */
    static void train(String name, IntFunction<Object> code, int surprises) {
        for (int surprise = 1; surprise <= surprises; surprise++) {
            for (int i = 0; i < 8000; i++) {
                code.apply(0);
            }
            letCompilerFinish();
            effects = 0;
            int input = surprise;
            show(name + " " + surprise, () -> code.apply(input));
            System.out.println("  effects " + effects + ", locked " + Thread.holdsLock(LOCK) + ", then " + describe(code.apply(0)));
        }
    }

    static class Point {
        int x;
        double y;
        Point other;
    }

    static Point escaped;

    static double rare(int path, double d) {
        effects++;
        return path == 1 ? d * 2 : d;
    }

    static Object operandsInCallers(int path) {
        long l = 1L << 40;
        float f = 1.5f;
        return all(l + ++effects, f, "text", 3 + rare(path, 4) * rare(path, f), effects++ > 0);
    }

    /** Objects that need not exist until the rare path lets them escape, one locked and the two in a cycle. */
    static Object temporaries(int path) {
        Point a = new Point(), b = new Point();
        int[] array = {1, 2};
        a.other = b;
        b.other = a;
        a.x = 3;
        synchronized (a) {
            b.y = 4.5;
            array[1] = 7;
            effects++;
            if (path == 1) {
                escaped = a;
                a.notify();
                escaped.other.x = 9;
                return all(escaped.other.other == a, b.x, b.y, array);
            }
        }
        return a.x + b.x + array[1];
    }

    static final int[] NUMBERS = {1, 0, 1, 1, 1};
    static final Object[] VALUES = {"a", "b", null, 3};

    static synchronized int inner(int path) {
        effects++;
        return 10 / NUMBERS[path] + ((String) VALUES[path]).length();
    }

    static int middle(int path) {
        synchronized (LOCK) {
            try {
                return inner(path);
            } catch (ClassCastException e) {
                return Thread.holdsLock(Speculation.class) ? -2 : -1;
            } finally {
                effects += 10;
            }
        }
    }

    static class Animal {
        int legs() { return 4; }
    }

    static class Bird extends Animal {
        @Override int legs() { return 2; }
    }

    interface Only {
        int value();
    }

    static class First implements Only {
        @Override public int value() { return 1; }
    }

    static class Second implements Only {
        @Override public int value() { return 20; }
    }

    static Animal animal = new Animal();
    static Only only = new First();

    static Object load(String name) {
        try {
            return Class.forName("Speculation$" + name).getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** Too large a job to inline, and called on the common path too, so its callers are invalidated below it. */
    static long maybeLoad(int path, int depth) {
        if (depth > 0) return maybeLoad(path, depth - 1) + animal.legs();
        if (path == 1) animal = (Animal) load("Bird");
        if (path == 2) {
            only = (Only) load("Second");
            throw new IllegalStateException("thrown into invalid frames");
        }
        return 1L << 40;
    }

    static Object hierarchy(int path) {
        int before = animal.legs() + only.value();
        synchronized (LOCK) {
            try {
                effects++;
                return all(before, maybeLoad(path, 3), animal.legs(), only.value());
            } catch (IllegalStateException e) {
                return all(before, e.getMessage(), only.value(), Thread.holdsLock(LOCK));
            }
        }
    }

    static Object coldCase(int path) {
        effects++;
        return switch (path * 1000) {
            case 0 -> 0;
            case 1000 -> new java.util.BitSet(3);
            default -> Math.addExact(Integer.MAX_VALUE, path);
        };
    }

    static final int[][] OPERANDS = {{17, 5}, {-17, 5}, {17, -5}, {Integer.MIN_VALUE, -1}, {17, 0}};

    /** Each remainder meets its own surprise first. */
    static Object remainders(int path) {
        int[] dividend = OPERANDS[path == 1 ? 1 : 0], divisor = OPERANDS[path == 2 ? 2 : 0], any = OPERANDS[path];
        effects++;
        return all(dividend[0] % dividend[1], (long) divisor[0] % divisor[1], any[0] % any[1]);
    }

    /** The remainder is the index, which needs no check until the dividend is negative. */
    static Object wrappedIndex(int path) {
        effects++;
        return OPERANDS[OPERANDS[path][0] % OPERANDS.length][1];
    }

    static final long[] BIASES = {0, Long.MAX_VALUE - 20};

    /** Both sides of the first comparison have the bias, and the second sum looks as if it could not be negative. */
    static Object wrappingSums(int path) {
        long bias = BIASES[path], sum = 0, positive = bias & Long.MAX_VALUE;
        for (int i = 0; i < 40; i++) {
            sum += i + bias + 2 < i + bias ? 1000 : 1;
        }
        for (int i = 0; i < 40; i++) {
            sum += positive + i < 0 ? 1_000_000 : 1;
        }
        return sum;
    }

    public static void main(String[] args) {
        train("operands in callers", Speculation::operandsInCallers, 1);
        train("temporaries", Speculation::temporaries, 1);
        train("exception in locked frames", Speculation::middle, 4);
        train("new subclass", Speculation::hierarchy, 2);
        train("cold case", Speculation::coldCase, 2);
        train("wrapping sums", Speculation::wrappingSums, 1);
        train("remainders", Speculation::remainders, 4);
        train("wrapped index", Speculation::wrappedIndex, 1);
    }
}
