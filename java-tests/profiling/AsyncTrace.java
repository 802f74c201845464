// A native profiler's own signal handler can walk the stack. HotSpot would first want a JVMTI agent.
// modes: default int comp
public class AsyncTrace {
    static native void start(Class<?> type);

    /** How many samples had `inner` above `outer`. */
    static native int hits();

    static native void stop();

    static long inner(long value) {
        for (int i = 0; i < 1000; i++) {
            value = value * 31 + (value >>> 7);
        }
        return value;
    }

    static long outer() {
        long value = 1;
        for (int i = 0; i < 1000; i++) {
            value = inner(value);
        }
        return value;
    }

    static long sink;

    public static void main(String[] args) {
        System.loadLibrary("AsyncTrace");
        start(AsyncTrace.class);
        for (int round = 0; round < 20_000 && hits() < 20; round++) {
            sink += outer();
        }
        stop();
        System.out.println("seen " + (hits() >= 20));
    }
}
