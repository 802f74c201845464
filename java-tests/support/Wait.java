package support;

import java.util.function.BooleanSupplier;

/** Waits for what other threads do. Nothing here gives up: a condition that never holds is the runner's timeout. */
public final class Wait {
    private Wait() {}

    public static Thread start(String name, Check.Statement body) {
        Thread thread = new Thread(() -> {
            try {
                body.execute();
            } catch (Throwable thrown) {
                System.out.println(name + " ended with " + Check.describe(thrown));
            }
        }, name);
        thread.start();
        return thread;
    }

    /** Runs the body on several threads at once, and returns when all have ended. */
    public static void inParallel(int count, Check.Statement body) throws InterruptedException {
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            threads[i] = start("worker-" + i, body);
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    public static void until(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(1);
        }
    }

    public static void state(Thread thread, Thread.State state) throws InterruptedException {
        until(() -> thread.getState() == state);
    }

    /** Collects until the condition holds, a bounded number of times, and says whether it does. */
    public static boolean collected(BooleanSupplier condition) throws InterruptedException {
        for (int attempt = 0; attempt < 100 && !condition.getAsBoolean(); attempt++) {
            System.gc();
            Thread.sleep(2 + attempt * 2L);
        }
        return condition.getAsBoolean();
    }
}
