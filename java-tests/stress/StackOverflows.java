// args: 1
// jdks: 8 11 17 21 25
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** StackOverflowError in hot code, under reflection, in a static initialiser and with monitors held. */
public class StackOverflows {
    private static final long ENDLESS = Long.MAX_VALUE;

    private final Object lock = new Object();
    private int unfinished;

    interface Descent {
        void to(long depth) throws Exception;
    }

    static final class Doomed {
        static final long VALUE = plain(ENDLESS);
    }

    static long plain(long depth) {
        return depth == 0 ? 1 : plain(depth - 1) * 31 + depth;
    }

    void withFinally(long depth) {
        unfinished++;
        try {
            if (depth > 0) {
                withFinally(depth - 1);
            }
        } finally {
            unfinished--;
        }
    }

    synchronized void withMonitors(long depth) {
        synchronized (lock) {
            if (depth > 0) {
                withMonitors(depth - 1);
            }
        }
    }

    static void reflective(Method self, long depth) throws IllegalAccessException {
        try {
            if (depth > 0) {
                self.invoke(null, self, depth - 1);
            }
        } catch (InvocationTargetException e) {
            throw (Error) e.getCause();
        }
    }

    /** Makes the descent hot at a safe depth, then overflows it repeatedly. */
    static void overflow(String what, int times, Descent descent) throws Exception {
        for (int i = 0; i < 1000; i++) {
            descent.to(30);
        }
        for (int i = 0; i < times; i++) {
            try {
                descent.to(ENDLESS);
                throw new AssertionError(what + ": no overflow");
            } catch (StackOverflowError expected) {
                descent.to(30);
            }
        }
        System.out.println(what + ": overflowed and recovered " + times + " times");
    }

    static String initialiseDoomed() {
        try {
            return "value " + Doomed.VALUE;
        } catch (StackOverflowError | NoClassDefFoundError e) {
            return e.getClass().getName();
        }
    }

    Void exercise(int times) throws Exception {
        overflow("plain", times, StackOverflows::plain);
        overflow("finally", times, this::withFinally);
        overflow("monitors", times, this::withMonitors);
        if (unfinished != 0 || Thread.holdsLock(this) || Thread.holdsLock(lock)) {
            throw new AssertionError("unwinding skipped a finally block or kept a monitor");
        }
        return null;
    }

    public static void main(String[] args) throws Exception {
        int times = 1 + Integer.parseInt(args[0]) / 4;
        StackOverflows subject = new StackOverflows();
        subject.exercise(times);
        FutureTask<Void> onSmallStack = new FutureTask<>(() -> subject.exercise(times));
        new Thread(null, onSmallStack, "small stack", 256 << 10).start();
        try {
            onSmallStack.get();
        } catch (ExecutionException e) {
            throw new AssertionError("on a small stack", e.getCause());
        }
        Method self = StackOverflows.class.getDeclaredMethod("reflective", Method.class, long.class);
        overflow("reflection", 1, depth -> reflective(self, depth));
        System.out.println("first initialisation: " + initialiseDoomed());
        System.out.println("second initialisation: " + initialiseDoomed());
        System.out.println("ok");
    }
}
