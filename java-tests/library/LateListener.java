// vm-options: -Xmx128m
// modes: default int comp
import static support.Check.*;

import java.lang.management.*;
import java.util.concurrent.*;
import javax.management.*;

/** A slow listener delays threshold notifications, but neither repeats, invents nor loses any. */
public class LateListener {
    static final BlockingQueue<String> heard = new LinkedBlockingQueue<>();

    static final Semaphore proceed = new Semaphore(0);

    static final MemoryPoolMXBean old = pool(MemoryType.HEAP);

    static final MemoryPoolMXBean other = pool(MemoryType.NON_HEAP);

    static Object kept;

    public static void main(String[] args) throws Exception {
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((it, back) -> {
            heard.add(it.getType());
            proceed.acquireUninterruptibly();
        }, null, null);
        other.setUsageThreshold(1);
        show("held", () -> heard.take());

        old.setUsageThreshold(30 << 20);
        System.gc();
        kept = new byte[40 << 20];
        proceed.release();
        show("a rise after a collection", () -> heard.take());
        System.gc();
        proceed.release();
        show("repeated", () -> heard.poll(300, TimeUnit.MILLISECONDS));

        fallAndRise();
        show("held again", () -> heard.take());
        System.gc();
        old.setCollectionUsageThreshold(30 << 20);
        fallAndRise();
        System.gc();
        proceed.release(100);
        while (old.getCollectionUsageThresholdCount() == 0) {
            Thread.sleep(10);
        }
        Thread.sleep(300);
        show("counts", () -> all(old.getUsageThresholdCount(), old.getCollectionUsageThresholdCount()));
    }

    static void fallAndRise() {
        kept = null;
        System.gc();
        kept = new byte[40 << 20];
    }

    static MemoryPoolMXBean pool(MemoryType type) {
        return ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == type && pool.isUsageThresholdSupported()).findFirst().get();
    }
}
