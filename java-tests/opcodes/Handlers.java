import static support.Check.*;

/** athrow, exception tables and the monitor instructions, including tables and pairings that javac never writes. */
public class Handlers {
    /** Has no stack trace, so that throwing it is cheap. */
    static class Quick extends RuntimeException {
        Quick(String message) {
            super(message, null, true, false);
        }
    }

    static final Quick QUICK = new Quick("quick");
    static final Error ERROR = new AssertionError("error");
    static final Object LOCK = new Object();

    public static void main(String[] args) {
        hot("locals at each throw", () -> all(progress(0), progress(1), progress(2), progress(3)));
        hot("finally", () -> all(overriding(0), overriding(1), overriding(2)));
        hot("through frames", () -> {
            try {
                return descend(4);
            } catch (Quick e) {
                return Thread.holdsLock(LOCK) || Thread.holdsLock(Handlers.class);
            }
        });
        hot("first entry wins", () -> all(Tables.order(QUICK), Tables.order(ERROR)));
        hot("overlapping ranges", () -> all(Tables.overlapping(0, QUICK), Tables.overlapping(1, QUICK), Tables.overlapping(2, QUICK)));
        hot("the end of a range is outside it", () -> Tables.exclusiveEnd(QUICK));
        hot("a handler that covers itself", () -> Tables.retry(3, QUICK));
        hot("a handler that is also fallen into", () -> all(Tables.fallInto(0, QUICK), Tables.fallInto(1, QUICK)));
        hot("a handler before its range", () -> Tables.backwards(QUICK));
        hot("the stack is dropped", () -> Tables.dropsStack(QUICK));
        Object other = new Object();
        hot("monitors released out of order", () -> Tables.crossed(LOCK, other));
        hot("monitor entered in a loop", () -> all(Tables.counted(LOCK, 3), Thread.holdsLock(LOCK)));
        heat(4000);

        hot("athrow of null", () -> Tables.exclusiveEnd(null));
        hot("monitorenter of null", () -> Tables.crossed(null, null));
        heat(2500);
        kind("monitorexit without entering", () -> Tables.exitOnly(other));
        kind("return while holding", () -> Tables.enterOnly(new Object()));
        show("try-with-resources", () -> {
            try (AutoCloseable first = () -> { throw new Quick("first"); }; AutoCloseable second = () -> { throw new Quick("second"); }) {
                throw new Quick("body");
            } catch (Quick e) {
                return all(e, e.getSuppressed());
            }
        });
    }

    static void failIf(boolean condition) {
        if (condition) throw QUICK;
    }

    static long progress(int failAt) {
        int i = 1;
        long l = 2;
        double d = 3;
        int[] array = {4};
        try {
            failIf(failAt == 0);
            i = 5;
            l <<= 33;
            failIf(failAt == 1);
            d = 7;
            array = new int[] {8};
            failIf(failAt == 2);
            i = 9;
        } catch (IllegalStateException | Quick e) {
            i = -i;
        }
        return l + i * 100 + (long) d * 10 + array[0];
    }

    static int overriding(int path) {
        int result = 1;
        try {
            try {
                failIf(path > 0);
                return result;
            } finally {
                result += 10;
                if (path == 1) return result;
            }
        } catch (Quick e) {
            return result + 100;
        } finally {
            result = -1;
        }
    }

    static synchronized int descend(int depth) {
        synchronized (LOCK) {
            failIf(depth == 0);
            try {
                return descend(depth - 1) + 1;
            } catch (ArithmeticException notThrown) {
                return -1;
            }
        }
    }
}
