// javac-options: -XDstringConcat=indyWithConstants
import static java.lang.invoke.MethodType.methodType;
import static support.Check.*;

import java.io.Serializable;
import java.lang.invoke.*;
import java.util.Arrays;
import java.util.function.*;

/** invokedynamic: lambdas, concatenation, custom bootstrap methods, and call sites whose target changes while hot. */
public class CallSites {
    static final MutableCallSite MUTABLE = new MutableCallSite(constant(1));
    static final VolatileCallSite VOLATILE = new VolatileCallSite(constant(1));
    static final SwitchPoint SWITCH = new SwitchPoint();
    static int links;

    static MethodHandle constant(int value) {
        return MethodHandles.constant(int.class, value);
    }

    public static CallSite link(MethodHandles.Lookup caller, String name, MethodType type, Object... extra) {
        System.out.println("link " + ++links + ": " + caller.lookupClass().getName() + " " + name + type + Arrays.toString(extra));
        return switch (name) {
            case "numbered" -> new ConstantCallSite(constant(links));
            case "mutable" -> MUTABLE;
            case "volatile" -> VOLATILE;
            case "guarded" -> new ConstantCallSite(SWITCH.guardWithTest(constant(1), constant(1000)));
            case "mistyped" -> new ConstantCallSite(MethodHandles.zero(long.class));
            case "null" -> null;
            case "error" -> throw new AssertionError("errors are not wrapped");
            default -> throw new IllegalStateException(name);
        };
    }

    /** The change happens below the loop's own frame, and must show in the very next iteration. */
    static long changing(int site, Runnable change) {
        long sum = 0;
        for (int i = 0; i < 60_000; i++) {
            if (i == 40_000) letCompilerFinish();
            if (i == 50_000) change.run();
            sum += site == 0 ? Sites.mutable() : site == 1 ? Sites.volatileSite() : Sites.guarded();
        }
        return sum;
    }

    interface Marker {}

    int field = 3;

    IntSupplier capturing(long l, double d, String s) {
        return () -> (int) (field + l + d + s.length());
    }

    static Runnable stateless() {
        return () -> {};
    }

    public static void main(String[] args) {
        CallSites outer = new CallSites();
        Function<String, StringBuilder> constructor = StringBuilder::new;
        IntFunction<long[]> array = long[]::new;
        ToLongFunction<String> widening = String::length;
        BiFunction<Integer, Integer, Object> boxing = Math::max;
        Runnable marked = (Runnable & Serializable & Marker) () -> {};
        hot("lambdas", () -> all(outer.capturing(10, 100.5, "four").getAsInt(), constructor.apply("ab").length(), array.apply(1),
                widening.applyAsLong("abc"), boxing.apply(1, 2), marked instanceof Marker, stateless() == stateless()));
        byte b = -1;
        Object nothing = null;
        hot("concatenation", () -> concatenate(b, '茶', 1L << 40, true, nothing));
        hot("each instruction links once", () -> Sites.twoSites());
        heat(4000);

        show("mutable", () -> changing(0, () -> MUTABLE.setTarget(constant(1000))));
        show("volatile", () -> changing(1, () -> VOLATILE.setTarget(constant(1000))));
        show("switch point", () -> changing(2, () -> SwitchPoint.invalidateAll(new SwitchPoint[] {SWITCH})));
        for (int round = 0; round < 2; round++) {
            kind("throwing", () -> Sites.throwing());
            kind("mistyped", () -> Sites.mistyped());
            kind("null", () -> Sites.nothing());
            kind("error", () -> Sites.error());
        }
    }

    static String concatenate(byte b, char c, long l, boolean z, Object o) {
        return b + "\1" + c + l + "," + z + o;
    }
}
