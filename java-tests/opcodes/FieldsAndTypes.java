import static support.Check.*;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.RandomAccess;

/** Fields of every width, and instanceof and checkcast over classes, deep hierarchies, interfaces and arrays. */
public class FieldsAndTypes {
    static class Narrow {
        byte b;
        long l;
        int shadowed = 1;
    }

    /** Its small fields can fill the gaps that its superclass leaves. */
    static class Wide extends Narrow implements Cloneable {
        boolean z;
        char c;
        short s;
        float f;
        double d;
        Object o;
        int shadowed = 2;
        volatile long volatileLong;
        volatile byte volatileByte;
        volatile Object volatileObject;

        Wide fill(long v) {
            volatileByte = b = (byte) v;
            volatileLong = l = v;
            z = v < 0;
            c = (char) v;
            s = (short) v;
            f = s;
            d = b;
            volatileObject = o = "o";
            return this;
        }

        Object[] read() {
            return all(z, (int) b, (int) c, (int) s, l, f, d, o, shadowed, super.shadowed, volatileLong, volatileByte, volatileObject);
        }

        Wide copy() throws CloneNotSupportedException {
            return (Wide) clone();
        }
    }

    static boolean z;
    static byte b;
    static char c;
    static short s;
    static int i;
    static volatile long l;
    static float f;
    static double d;
    static Object o;
    static Wide missing;

    interface Top {}
    interface Middle extends Top {}
    static class D1 {}
    static class D2 extends D1 {}
    static class D3 extends D2 {}
    static class D4 extends D3 implements Middle {}
    static class D5 extends D4 {}
    static class D6 extends D5 {}
    static class D7 extends D6 {}
    static class D8 extends D7 {}
    static class D9 extends D8 {}
    static final class D10 extends D9 {}
    static class Cousin extends D8 {}

    public static void main(String[] args) {
        hot("fresh", () -> new Wide().read());
        hot("filled", () -> new Wide().fill(0x8182_8384_8586_8788L).read());
        hot("cloned", () -> new Wide().fill(-2).copy().read());
        hot("statics", () -> statics(0x8182_8384_8586_8788L));
        hot("compound", () -> {
            Wide w = new Wide();
            return all(w.l++ + ++w.l, w.b -= 129, (int) w.c--, (int) w.c, w.d += 0.5, w.shadowed <<= 33);
        });
        hot("aliases", () -> {
            Wide w = new Wide();
            return all(alias(w, w), alias(w, new Wide()));
        });
        hot("identity", () -> all(identity(null, null), identity("a", null), identity("a", "a"), identity("a", new String("a"))));
        Object[] values = {null, "text", new D1(), new D7(), new D8(), new D10(), new Cousin(), new ArrayList<>(), new int[0],
            new int[0][], new Object[0], new String[0][], new D10[0], new Middle[0]};
        for (Object value : values) {
            hot("instanceof " + (value == null ? null : value.getClass().getName()), () -> tests(value));
        }
        hot("casts", () -> all(cast(0, null), cast(0, values[5]), cast(1, values[5]), cast(2, values[12]), cast(3, values[9])));
        heat(4000);

        hot("cast to deep class", () -> cast(0, values[6]));
        hot("cast to interface", () -> cast(1, "text"));
        hot("cast to array", () -> cast(2, values[10]));
        hot("cast of primitive array", () -> cast(3, values[8]));
        hot("getfield of null", () -> missing.l);
        hot("putfield of null", () -> missing.o = "x");
        heat(2500);
    }

    static Object[] statics(long v) {
        z = v < 0;
        b = (byte) v;
        c = (char) v;
        s = (short) v;
        i = (int) v;
        l = v;
        f = s;
        d = b;
        o = "o";
        return all(z, (int) b, (int) c, (int) s, i, l, f, d, o);
    }

    static long alias(Narrow first, Narrow second) {
        first.l = 1;
        second.l = 2;
        return first.l;
    }

    static int identity(Object a, Object b) {
        return (a == b ? 1 : 0) | (a != b ? 2 : 0) | (a == null ? 4 : 0) | (b != null ? 8 : 0);
    }

    static boolean[] tests(Object x) {
        return new boolean[] {x instanceof Object, x instanceof String, x instanceof D1, x instanceof D7, x instanceof D8,
            x instanceof D9, x instanceof D10, x instanceof Top, x instanceof Middle, x instanceof Collection,
            x instanceof RandomAccess, x instanceof Serializable, x instanceof Cloneable, x instanceof int[],
            x instanceof long[], x instanceof Object[], x instanceof Object[][], x instanceof Cloneable[],
            x instanceof CharSequence[][], x instanceof Top[], x instanceof D9[]};
    }

    static boolean cast(int target, Object x) {
        Object result = switch (target) {
            case 0 -> (D9) x;
            case 1 -> (Top) x;
            case 2 -> (Top[]) x;
            default -> (Object[]) x;
        };
        return result == x;
    }
}
