import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

public class Main {
    static void park(int count) throws Exception {
        CountDownLatch running = new CountDownLatch(count), never = new CountDownLatch(1);
        for (int i = 0; i < count; i++) {
            int yields = i % 20 == 0 ? 30 : 0;
            Thread.startVirtualThread(() -> {
                for (int n = 0; n < yields; n++) {
                    Thread.yield();
                }
                running.countDown();
                try {
                    never.await();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            });
        }
        running.await();
        long kilobytes = 0;
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("VmRSS") || line.startsWith("VmPTE")) {
                kilobytes += Long.parseLong(line.replaceAll("\\D", ""));
            }
        }
        System.out.println(count + " are parked, in under 1 GB of memory and page tables: " + (kilobytes < 1 << 20));
    }

    static Object[] ballast;
    static volatile boolean isFull, isReleased;
    static final AtomicInteger ARRIVED = new AtomicInteger();

    static int descend(int depth, Runnable innermost) {
        if (depth == 0) {
            innermost.run();
            return 0;
        }
        return descend(depth - 1, innermost) + 1;
    }

    /** Parking throws, or keeps the carrier. Either way the thread goes on. */
    static void parkInFullHeap() {
        ARRIVED.incrementAndGet();
        while (!isFull) {
            Thread.onSpinWait();
        }
        try {
            LockSupport.park();
        } catch (OutOfMemoryError e) {
            // It has been seen.
        }
        while (!isReleased) {
            Thread.onSpinWait();
        }
    }

    static void fill() throws Exception {
        Thread warm = Thread.startVirtualThread(LockSupport::park);
        while (warm.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        LockSupport.unpark(warm);
        warm.join();
        int[] depth = {0};
        Thread thread = Thread.startVirtualThread(() -> depth[0] = descend(3000, Main::parkInFullHeap));
        while (ARRIVED.get() == 0) {
            Thread.sleep(1);
        }
        for (int length = 1 << 16; length >= 1 << 10; length /= 4) {
            try {
                while (true) {
                    Object[] more = new Object[length];
                    more[0] = ballast;
                    ballast = more;
                }
            } catch (OutOfMemoryError e) {
                // Smaller ones may fit.
            }
        }
        isFull = true;
        Thread.sleep(500);
        ballast = null;
        isReleased = true;
        LockSupport.unpark(thread);
        thread.join();
        System.out.println("it has come back through " + depth[0] + " frames");
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("fill")) {
            fill();
        } else {
            park(Integer.parseInt(args[1]));
        }
    }
}
