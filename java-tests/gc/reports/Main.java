import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

public class Main {
    static Object[] kept = new Object[3000];

    public static void main(String[] arguments) {
        List<GarbageCollectorMXBean> beans = ManagementFactory.getPlatformMXBeans(GarbageCollectorMXBean.class);
        GarbageCollectorMXBean cycles = beans.stream().filter(bean -> bean.getName().equals("G1 Concurrent GC")).findAny().get();
        CompletableFuture<GarbageCollectionNotificationInfo> heard = new CompletableFuture<>();
        ((NotificationEmitter) cycles).addNotificationListener((notification, handback) ->
                heard.complete(GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData())), null, null);

        // A second cycle begins only once the first has evacuated its regions.
        for (int i = 0; i < 100_000 || cycles.getCollectionCount() < 3; i++) {
            kept[i % kept.length] = new byte[1000];
        }
        GarbageCollectionNotificationInfo first = heard.join();
        System.gc();
        StringBuilder report = new StringBuilder();
        report.append(first.getGcName()).append(": ").append(first.getGcAction()).append('\n');
        report.append("its pools: ").append(String.join(", ", cycles.getMemoryPoolNames())).append('\n');
        report.append("its last is numbered: ").append(cycles.getLastGcInfo().getId() == cycles.getCollectionCount()).append('\n');
        for (GarbageCollectorMXBean bean : beans) {
            report.append(bean.getName()).append(": ").append(bean.getCollectionCount()).append(" pauses\n");
        }
        System.out.print(report);
    }
}
