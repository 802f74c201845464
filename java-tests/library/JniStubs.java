// Native methods that are called often, from compiled code: each shape of signature, rebinding, and collections meanwhile.
// jdks: 8 11 17 21 25
// modes: default comp
import static support.Check.*;

import java.util.concurrent.atomic.AtomicBoolean;
import support.Wait;

public class JniStubs {
    int weight = 3;
    static Object garbage;

    /** Each of these weighs its arguments by their position. An array counts as its length, and null as -1. */
    static native long none();
    static native long narrow(boolean z, byte b, char c, short s);
    static native long ten(int a, int[] b, long c, int[] d, int e, int[] f, long g, int[] h, int i, int[] j);
    static native long eleven(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int[] k);
    static native double mixed(float a, int b, double c, int[] d, long e, float f, int g, int h, double i, int[] j);
    static native float nineFloats(float a, float b, float c, float d, float e, float f, float g, float h, float i);
    native double weighed(double a, int[] b, float c);
    static synchronized native boolean isLocked();

    static native byte toByte(int value);
    static native boolean toBoolean(int value);
    static native Object ownClass();
    static native int failIfOdd(int value);

    /** It returns 1, until `rebind` makes that 2 or undoes that. */
    static native int rebound();
    static native void rebind(boolean isRegistered);

    /** Makes and deletes many references, leaves a pushed frame open, and calls `again` in the middle. */
    static native int nest(int[] kept, int depth);
    /** Adds one to `weight`, and to the array's first element. */
    native void count(int[] array);

    static int again(int[] kept, int depth) {
        garbage = new int[200];
        return depth == 0 ? 0 : nest(new int[kept.length + 1], depth - 1);
    }

    static int failures() {
        int failures = 0;
        for (int i = 0; i < 4; i++) {
            try {
                failures += 10 * failIfOdd(i);
            } catch (IllegalStateException e) {
                failures += e.getStackTrace()[0].isNativeMethod() ? 1 : 0;
            }
        }
        return failures;
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("JniStubs");
        int[] two = new int[2], five = new int[5];
        JniStubs it = new JniStubs();
        hot("integers", () -> all(none(), narrow(true, (byte) -2, '\uffff', (short) -4),
                ten(1, two, 1L << 40, null, -5, five, 7, null, 9, two), eleven(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, five)));
        hot("floats", () -> all(mixed(0.5f, 2, 0.25, null, 1L << 33, -6f, 7, 8, 0.125, five),
                nineFloats(1, 2, 3, 4, 5, 6, 7, 8, 9), it.weighed(1.5, two, 0.25f)));
        hot("results", () -> all(toByte(0x180), toBoolean(0x100), toBoolean(2), ownClass(), isLocked()));
        hot("failures", JniStubs::failures);
        hot("frames", () -> nest(two, 2));
        for (boolean isRegistered : new boolean[] {true, false, true}) {
            hot("bound", JniStubs::rebound);
            heat(3000);
            rebind(isRegistered);
        }

        // Enough calls that these threads stop making their own fences.
        AtomicBoolean done = new AtomicBoolean();
        Thread collector = Wait.start("collector", () -> {
            while (!done.get()) garbage = new byte[4000];
        });
        Wait.inParallel(2, () -> {
            long total = 0;
            for (int round = 0; round < 20_000; round++) {
                JniStubs counter = new JniStubs();
                int[] array = new int[1];
                for (int i = 0; i < 100; i++) counter.count(array);
                total += counter.weight + array[0];
            }
            System.out.println("counted " + total);
        });
        done.set(true);
        collector.join();
    }
}
