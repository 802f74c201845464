// jdks: 17
// javac-options: -Xlint:-removal -Xlint:-deprecation
import static support.Check.*;

import java.util.concurrent.locks.LockSupport;
import support.Wait;

/** {@code Thread.stop}, {@code suspend} and {@code resume}, of threads that compute and of threads that wait. */
public class Stopping {
    static final Object LOCK = new Object();
    static volatile long progress;

    public static void main(String[] args) throws Exception {
        stop("a bare loop", Stopping::spin);
        stop("a loop with a handler", () -> {
            try {
                while (true) {
                    progress++;
                }
            } finally {
                System.out.println("finally");
            }
        });
        stop("a loop that holds a lock", Stopping::spinLocked);
        stop("calls", () -> recurse(200));
        stop("sleep", () -> {
            progress = Integer.MAX_VALUE;
            Thread.sleep(Long.MAX_VALUE);
        });
        stop("park", () -> {
            progress = Integer.MAX_VALUE;
            while (true) {
                LockSupport.park();
            }
        });
        stop("wait", () -> {
            synchronized (LOCK) {
                progress = Integer.MAX_VALUE;
                LOCK.wait();
            }
        });
        run("itself", () -> Thread.currentThread().stop());

        Thread ended = Wait.start("ended", () -> {});
        ended.join();
        run("a thread that has ended", () -> {
            ended.stop();
            ended.suspend();
            ended.resume();
        });

        progress = 0;
        Thread spinner = Wait.start("spinner", Stopping::spin);
        Wait.until(() -> progress > 0);
        spinner.suspend();
        letCompilerFinish();
        long before = progress;
        System.gc();
        letCompilerFinish();
        show("suspended", () -> progress == before);
        spinner.resume();
        Wait.until(() -> progress > before);
        spinner.stop();
        spinner.join();
    }

    static void stop(String name, Statement body) throws InterruptedException {
        progress = 0;
        Thread thread = Wait.start(name, body);
        Wait.until(() -> progress > 100_000);
        letCompilerFinish();
        thread.stop();
        thread.join();
        synchronized (LOCK) {
            synchronized (Stopping.class) {
                System.out.println("the locks are free");
            }
        }
    }

    static void spin() {
        while (true) {
            progress++;
        }
    }

    static synchronized void spinLocked() {
        synchronized (LOCK) {
            spin();
        }
    }

    static long recurse(int depth) {
        progress++;
        return depth < 2 ? depth : recurse(depth - 1) + recurse(depth - 2);
    }
}
