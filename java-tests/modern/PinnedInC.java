// jdks: 21 25
// modes: default gc-stress
// vm-options: --enable-native-access=ALL-UNNAMED -Djdk.virtualThreadScheduler.parallelism=4
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** A virtual thread that has C frames stays on its carrier, also while it waits in JNI's MonitorEnter. */
public class PinnedInC {
    static int done;

    /** Calls `work` with the monitor entered, and answers whether it ends on the OS thread that it began on. */
    static native boolean guarded(Object lock);

    static void work() throws InterruptedException {
        Thread.sleep(1);
        done++;
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("PinnedInC");
        Object lock = new Object();
        AtomicInteger moved = new AtomicInteger();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            threads.add(Thread.startVirtualThread(() -> {
                for (int n = 0; n < 20; n++) if (!guarded(lock)) moved.incrementAndGet();
            }));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(done + " calls, of which " + moved + " moved");
    }
}
