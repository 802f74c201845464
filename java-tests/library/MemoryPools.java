// Monitoring tools expect three heap pools, a limit on compiled code, and the number of the collector's threads.
// modes: default
import com.sun.management.GarbageCollectorMXBean;
import com.sun.management.GcInfo;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.List;
import java.util.Objects;

public class MemoryPools {
    public static void main(String[] arguments) {
        List<MemoryPoolMXBean> pools = ManagementFactory.getMemoryPoolMXBeans();
        System.out.println("heap pools: " + pools.stream().filter(pool -> pool.getType() == MemoryType.HEAP).count());
        System.out.println("code has a limit: " + pools.stream().filter(pool -> pool.getName().matches("CodeCache|.*non-profiled.*"))
                .map(pool -> pool.getUsage().getMax() > 0 && pool.getPeakUsage().getMax() > 0).distinct().toList());
        System.gc();
        GcInfo info = ManagementFactory.getPlatformMXBeans(GarbageCollectorMXBean.class).stream()
                .map(GarbageCollectorMXBean::getLastGcInfo).filter(Objects::nonNull).findFirst().get();
        System.out.println(info.getCompositeType().getDescription("GcThreadCount") + ": " + ((Integer) info.get("GcThreadCount") > 0));
    }
}
