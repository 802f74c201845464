public class Main {
    static native int twice(int n);

    static String describe(int n) {
        Thread thread = Thread.currentThread();
        return System.getProperty("greeting") + " " + twice(n) + " from " + thread.getName();
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static void end(boolean exits) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutdown hook")));
        if (exits) System.exit(7);
        Thread main = Thread.currentThread();
        new Thread(() -> {
            java.util.concurrent.locks.LockSupport.parkNanos(50_000_000);
            System.out.println("a user thread outlives " + main.getName());
        }).start();
    }
}
