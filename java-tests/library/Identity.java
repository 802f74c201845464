// What programs ask before they trust a VM: its name, its collectors and pools, and its flags.
// vm-options: -Xmixed -XX:-UseSerialGC -XX:+UseG1GC -Xms64m -Xmx64m -XX:G1ReservePercent=15
// jdks: 8 11 17 21 25
// modes: default
import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.VMOption;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryManagerMXBean;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.Arrays;
import java.util.TreeSet;

public class Identity {
    static final HotSpotDiagnosticMXBean FLAGS = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);

    public static void main(String[] arguments) {
        String name = System.getProperty("java.vm.name");
        System.out.println(name.startsWith("OpenJDK") + " " + name.endsWith("64-Bit Server VM"));

        TreeSet<String> lines = new TreeSet<>();
        for (MemoryManagerMXBean manager : ManagementFactory.getMemoryManagerMXBeans()) {
            lines.add(manager.getName() + " manages " + new TreeSet<>(Arrays.asList(manager.getMemoryPoolNames())));
        }
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            lines.add(pool.getName() + ": thresholds " + pool.isUsageThresholdSupported() + " "
                    + pool.isCollectionUsageThresholdSupported()
                    + (pool.getType() == MemoryType.HEAP ? ", limit " + pool.getUsage().getMax() : ""));
        }
        lines.forEach(System.out::println);
        System.out.println("initial heap: " + ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getInit());

        for (String flag : ("MaxHeapSize InitialHeapSize MinHeapSize UseG1GC UseParallelGC G1ReservePercent NewRatio "
                + "InitiatingHeapOccupancyPercent MinHeapFreeRatio DebugNonSafepoints MaxPermSize").split(" ")) {
            show(flag);
        }
        System.out.println(FLAGS.getVMOption("UseCompressedOops").getValue());
        System.out.println(Long.bitCount(Long.parseLong(FLAGS.getVMOption("G1HeapRegionSize").getValue())));
        FLAGS.setVMOption("MinHeapFreeRatio", "5");
        show("MinHeapFreeRatio");
    }

    static void show(String name) {
        try {
            VMOption flag = FLAGS.getVMOption(name);
            System.out.println(name + " = " + flag.getValue() + ", " + flag.getOrigin() + ", writeable: " + flag.isWriteable());
        } catch (IllegalArgumentException absent) {
            System.out.println(absent.getMessage());
        }
    }
}
