import static support.Check.*;

import java.lang.ref.WeakReference;
import java.util.function.IntSupplier;
import support.Classes;
import support.Wait;

/** Call sites and type checks that see one class, then two, then many; also racing, and after a class is unloaded. */
public class InlineCaches {
    interface Face {
        int face();
        default int fallback() { return -1; }
    }

    abstract static class Base implements Face {
        int virtual() { return 0; }
    }

    static class A extends Base { public int face() { return 1; } }
    static class B extends Base { public int face() { return 2; } int virtual() { return 20; } }
    static class C extends B { public int fallback() { return 300; } }
    static class D extends C { public synchronized int face() { return 4; } }
    static class E extends A implements IntSupplier { int virtual() { return 50; } public int getAsInt() { return 5; } }
    static class F extends Base { public int face() { return virtual() + 6; } public int hashCode() { return 6; } }

    public static class Guest implements IntSupplier {
        @Override public int getAsInt() { return 9; }
    }

    static int sites(Base base) {
        Face face = base;
        return face.face() + face.fallback() + base.virtual() + (base instanceof B ? 1000 : 0) + (base instanceof IntSupplier ? 10_000 : 0);
    }

    static int racingSite(Face face) {
        return face.face();
    }

    static long supply(IntSupplier supplier) {
        long sum = 0;
        for (int i = 0; i < 20_000; i++) {
            sum += supplier.getAsInt();
        }
        return sum;
    }

    static WeakReference<ClassLoader> visit() throws ReflectiveOperationException {
        Classes loader = new Classes("guest");
        IntSupplier guest = (IntSupplier) loader.copy("InlineCaches$Guest").getConstructor().newInstance();
        supply(guest);
        letCompilerFinish();
        System.out.println("guest: " + supply(guest));
        return new WeakReference<>(loader);
    }

    public static void main(String[] args) throws Exception {
        Base[] receivers = {new A(), new B(), new C(), new D(), new E(), new F()};
        for (int kinds = 1; kinds <= receivers.length; kinds++) {
            long sum = 0;
            for (int i = 0; i < 20_000; i++) {
                sum += sites(receivers[i % kinds]);
            }
            letCompilerFinish();
            System.out.println(kinds + " classes: " + sum);
            show("  null", () -> sites(null));
        }

        Wait.inParallel(3, () -> {
            int[] expected = {1, 2, 2, 4, 1, 6};
            for (int i = 0; i < 60_000; i++) {
                int index = i % (1 + i / 10_000);
                if (racingSite(receivers[index]) != expected[index]) throw new AssertionError("wrong target at " + i);
            }
        });

        for (int round = 0; round < 2; round++) {
            WeakReference<ClassLoader> loader = visit();
            show("unloaded", () -> Wait.collected(() -> loader.refersTo(null)));
        }
        System.out.println("host: " + supply(new E()));
    }
}
