import static support.Check.*;

import java.util.function.IntSupplier;

/** The invoke and return instructions: selection, default methods, bridges, and arguments beyond the registers. */
public class Calls {
    interface Named {
        default String name() { return "Named." + secret(); }
        private String secret() { return "secret"; }
        static String make() { return "Named.make"; }
    }

    interface Renamed extends Named {
        @Override default String name() { return "Renamed"; }
    }

    interface Other {
        default String name() { return "Other"; }
    }

    static class Plain implements Named {}
    static class Specific extends Plain implements Renamed {}

    static class Both implements Renamed, Other {
        @Override public String name() { return Renamed.super.name() + Other.super.name(); }
    }

    static class Supplies {
        public String name() { return "Supplies"; }
    }

    static class ClassWins extends Supplies implements Renamed {}

    /** Declares no method of its interface, and still receives an invokevirtual for it. */
    abstract static class Miranda implements IntSupplier {}

    static class Base {
        final String early = who();

        String who() { return "Base"; }
        Object covariant() { return "Base"; }
        private String hidden() { return "Base.hidden"; }
        String callHidden() { return hidden(); }
        static String shared() { return "Base.shared"; }
    }

    static class Mid extends Base {}

    static class Leaf extends Mid {
        String late = "set";

        @Override String who() { return super.who() + "/Leaf/" + late; }
        @Override String covariant() { return "Leaf"; }
        String hidden() { return "Leaf.hidden"; }
        static String shared() { return "Leaf.shared"; }
    }

    interface Many {
        double call(int a, long b, float c, double d, Object e, byte f, short g, char h, boolean i, long j, double k,
                float l, String m, int n, double o, double p, double q, double r, double s, double t, int[] u);
    }

    static class Sum implements Many {
        @Override
        public synchronized double call(int a, long b, float c, double d, Object e, byte f, short g, char h, boolean i,
                long j, double k, float l, String m, int n, double o, double p, double q, double r, double s, double t, int[] u) {
            if (a > 0) {
                return 1 + call(a - 1, j, l, k, m, f, g, h, !i, b, d, c, (String) e, n, t, o, p, q, r, s, new int[] {u[0] + 1});
            }
            return b + 2 * c + 3 * d + ((String) e).length() + 5 * f + 7 * g + 11 * h + (i ? 13 : 0) + 17 * j + 19 * k + 23 * l
                    + 29 * m.length() + 31 * n + o + 2 * p + 4 * q + 8 * r + 16 * s + 32 * t + u[0];
        }
    }

    static Named noNamed;
    static Base noBase;

    public static void main(String[] args) {
        for (Named named : new Named[] {new Plain(), new Specific(), new Both(), new ClassWins()}) {
            hot("interface call on " + named.getClass().getName(), () -> name(named));
        }
        hot("default method by invokevirtual", () -> ((Plain) new Specific()).name());
        hot("static interface method", () -> Named.make());
        hot("Object's methods on an interface", () -> {
            Comparable<String> text = "text";
            return all(text.hashCode(), text.equals("text"), text.getClass(), text.toString());
        });
        Miranda miranda = new Miranda() {
            @Override public int getAsInt() { return 7; }
        };
        hot("abstract class", () -> miranda.getAsInt());
        hot("overriding", () -> {
            Base leaf = new Leaf();
            return all(leaf.early, leaf.who(), leaf.covariant(), leaf.callHidden(), Mid.shared(), Leaf.shared());
        });
        Many many = new Sum();
        hot("many arguments", () -> many.call(3, 1L << 40, 1.5f, -2.25, "e", (byte) -3, (short) -4, '\uffff', true, -5, 6.5,
                7.75f, "mmm", -8, 1, 2, 3, 4, 5, 6, new int[] {9}));
        hot("returns", () -> all(z(-1), b(0x180), (int) c(-1), s(0x18000), l(-1), f(3), d(3)));
        hot("recursion", () -> all(fibonacci(5), even(7)));
        hot("methods of arrays", () -> {
            int[] array = {1};
            return all(array.equals(array), array.hashCode() == System.identityHashCode(array), array.getClass());
        });
        heat(5000);

        hot("invokeinterface on null", () -> name(noNamed));
        hot("invokevirtual on null", () -> noBase.who());
        hot("private method on null", () -> noBase.hidden());
        hot("invokestatic on null", () -> noBase.shared());
        heat(2500);
    }

    static String name(Named named) { return named.name(); }
    static boolean z(int v) { return v < 0; }
    static byte b(int v) { return (byte) v; }
    static char c(int v) { return (char) v; }
    static short s(int v) { return (short) v; }
    static long l(int v) { return v * 0x1_0000_0001L; }
    static float f(int v) { return v / 2f; }
    static double d(int v) { return v / 4d; }
    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    static boolean even(int n) { return n == 0 || odd(n - 1); }
    static boolean odd(int n) { return n != 0 && even(n - 1); }
}
