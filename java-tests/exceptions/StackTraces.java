// compare-stderr: true
// jdk: 11
import java.lang.reflect.InvocationTargetException;
import java.util.function.Supplier;

/** Frames and line numbers as Throwable records and prints them. */
public class StackTraces {
    static class Failure extends RuntimeException {
        Failure() {
            this("constructor frames are left out");
        }

        Failure(String message) {
            super(message);
        }

        @Override
        public Throwable fillInStackTrace() {
            return super.fillInStackTrace();
        }
    }

    static class Widget {
        Widget(int divisor) {
            System.out.println(1
                    / divisor);
        }

        interface Part {
            default void fail() {
                throw new Failure();
            }
        }
    }

    static class Broken {
        static int value = Integer.parseInt("one");
    }

    static void trace(Runnable body) {
        try {
            body.run();
        } catch (Throwable thrown) {
            thrown.printStackTrace(System.out);
        }
    }

    static Throwable deep(int depth) {
        return depth == 0 ? new Throwable() : deep(depth - 1);
    }

    static void chained() {
        try {
            new StringBuilder()
                    .append("a")
                    .insert(5, "b")
                    .append("c");
        } catch (RuntimeException cause) {
            RuntimeException wrapper = new IllegalStateException("wrapper", cause);
            wrapper.addSuppressed(deep(1));
            throw wrapper;
        }
    }

    static void reflective() {
        try {
            StackTraces.class.getDeclaredMethod("chained").invoke(null);
        } catch (InvocationTargetException e) {
            throw (RuntimeException) e.getCause();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Exception {
        trace(() -> new Widget(0));
        trace(new Widget.Part() {}::fail);
        trace(StackTraces::chained);
        trace(StackTraces::reflective);
        trace(() -> System.out.println(Broken.value));
        trace(() -> System.arraycopy(args, 0, args, 0, -1));
        trace(() -> java.sql.Date.valueOf("never"));

        Supplier<Failure> factory = Failure::new;
        Failure early = factory.get();
        trace(() -> { throw early; });
        trace(() -> { throw (Failure) early.fillInStackTrace(); });

        System.out.println(deep(2000).getStackTrace().length + " frames are kept of 2002");
        System.out.println(new Throwable("no trace", null, true, false) {}.getStackTrace().length);
        for (StackTraceElement frame : Thread.currentThread().getStackTrace()) {
            System.out.println(frame.getClassLoaderName() + " " + frame.getModuleName() + " " + frame.getClassName() + " "
                    + frame.getMethodName() + " " + frame.getFileName() + " " + frame.getLineNumber() + " " + frame.isNativeMethod());
        }

        // The recorded frames survive a collection before they are turned into objects.
        Throwable lazy = deep(2);
        System.gc();
        lazy.printStackTrace();

        Thread thread = new Thread(StackTraces::chained, "doomed");
        thread.start();
        thread.join();
    }
}
