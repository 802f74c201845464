// modes: default comp
// jdk: 11
/**
 * Java rounds to nearest, keeps subnormal numbers and never traps, whatever mode C code sets, and C code keeps its own
 * mode. HotSpot guards only some of these crossings, so the output is fixed.
 */
public class FloatMode {
    static final int FLUSH_TO_ZERO = 0x9fc0, ROUND_UP = 0x5f80, TRAP_ALL = 0, USUAL = 0x1f80;
    static volatile double tiny = Double.MIN_NORMAL, one = 1, three = 3, zero = 0;

    static native int mode();
    static native void setMode(int mode);
    /** Calls `compute` in this mode, and answers the mode afterwards. */
    static native int callIn(int mode, boolean onNewThread);

    static void compute() {
        for (double result : new double[] {tiny / 4, one / three, one / zero, StrictMath.log(three), Math.exp(one)}) {
            System.out.print(Double.toHexString(result) + " ");
        }
        System.out.println();
    }

    public static void main(String[] args) throws Exception {
        compute();
        System.loadLibrary("FloatMode");
        System.out.printf("after loading: %x%n", mode());
        compute();
        for (int mode : new int[] {FLUSH_TO_ZERO, ROUND_UP, TRAP_ALL}) {
            System.out.printf("the callers keep %x and %x%n", callIn(mode, false), callIn(mode, true));
            setMode(mode);
            compute();
            Thread child = new Thread(FloatMode::compute);
            child.start();
            child.join();
            System.out.printf("the next native method has %x%n", mode());
            setMode(USUAL);
        }
        int wrong = 0;
        for (int i = 0; i < 300_000; i++) {
            setMode(ROUND_UP);
            wrong += one / three == 1.0 / 3 && mode() == ROUND_UP && one / three == 1.0 / 3 ? 0 : 1;
            setMode(USUAL);
            wrong += mode() == USUAL ? 0 : 1;
        }
        System.out.println("wrong in a hot loop: " + wrong);
    }
}
