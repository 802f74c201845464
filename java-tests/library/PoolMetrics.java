// Metrics code finds the eden and old pools by name, and derives allocation and live data from the notifications of
// collections. A memory guard takes the one heap pool that has a usage threshold.
// vm-options: -Xmx256m
// modes: default
// jdk: 11
import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

public class PoolMetrics {
    static volatile Object sink;
    static final List<Object> kept = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        String eden = null, old = null;
        List<MemoryPoolMXBean> guarded = new ArrayList<>();
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().endsWith("Eden Space")) eden = pool.getName();
            if (pool.getName().endsWith("Old Gen") || pool.getName().endsWith("Tenured Gen")) old = pool.getName();
            if (pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported()) guarded.add(pool);
        }
        System.out.println("eden and old found: " + (eden != null && old != null));
        String edenName = eden, oldName = old;
        AtomicLong allocated = new AtomicLong(), live = new AtomicLong(), max = new AtomicLong();
        Semaphore explicit = new Semaphore(0);
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans())
            ((NotificationEmitter) bean).addNotificationListener((note, unused) -> {
                var info = GarbageCollectionNotificationInfo.from((CompositeData) note.getUserData());
                var before = info.getGcInfo().getMemoryUsageBeforeGc();
                var after = info.getGcInfo().getMemoryUsageAfterGc();
                allocated.addAndGet(before.get(edenName).getUsed() - after.get(edenName).getUsed());
                if (info.getGcCause().equals("System.gc()")) {
                    live.set(after.get(oldName).getUsed());
                    max.set(after.get(oldName).getMax());
                    explicit.release();
                }
            }, null, null);
        for (int i = 0; i < 500_000; i++) sink = new byte[1008];
        for (int i = 0; i < 30_000; i++) kept.add(new byte[1008]);
        System.gc();
        explicit.acquire();
        System.out.println("allocation is about 520 MB: " + (Math.abs((allocated.get() >> 20) - 520) < 80));
        System.out.println("live data is about 30 MB: " + (Math.abs((live.get() >> 20) - 32) < 8));
        System.out.println("old pool has a maximum: " + (max.get() > 0));
        for (int i = 0; i < 10; i++) kept.add(new byte[4 << 20]);
        System.gc();
        explicit.acquire();
        System.out.println("live data counts 40 MB of large arrays: " + ((live.get() >> 20) > 65));
        System.out.println("heap pools with a usage threshold: " + guarded.size());
        System.out.println("the last of them holds the live data: " + (guarded.get(guarded.size() - 1).getUsage().getUsed() >> 20 > 65));
    }
}
