// vm-options: -Xmx128m --add-opens=java.base/java.lang=ALL-UNNAMED
// gc-stress-interval: 50000
// modes: default int comp gc-stress
import static support.Check.*;

import com.sun.management.*;
import java.lang.management.*;
import java.lang.reflect.Method;
import java.util.*;
import java.util.concurrent.*;
import javax.management.*;
import javax.management.openmbean.CompositeData;

/** Thresholds, options that can be set, diagnostic commands, and which frame holds which lock. */
public class Monitoring {
    static class Outer {}

    static class Inner {}

    static Object kept;

    static volatile Object published;

    public static void main(String[] args) throws Exception {
        thresholds();
        options();
        commands();
        show("locks", () -> shared(new Monitoring()).outer(shared(new Outer()), shared(new Inner()), true));
        for (int round = 0; round < 20_000; round++) {
            shared(new Monitoring()).outer(shared(new Outer()), shared(new Inner()), false);
        }
        letCompilerFinish();
        show("locks when hot", () -> shared(new Monitoring()).outer(shared(new Outer()), shared(new Inner()), true));
        show("live frame", () -> liveFrame("text", 7));
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        show("compiling", () -> compiler == null || compiler.getTotalCompilationTime() > 0);
    }

    static void thresholds() throws Exception {
        BlockingQueue<Notification> heard = new LinkedBlockingQueue<>();
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((it, back) -> heard.add(it), null, null);
        MemoryPoolMXBean old = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported()).findFirst().get();
        old.setUsageThreshold(30 << 20);
        show("below", () -> all(old.isUsageThresholdExceeded(), old.getUsageThresholdCount()));
        kept = new byte[40 << 20];
        System.gc();
        show("above", () -> describe(heard.take(), old));
        show("counted", () -> all(old.isUsageThresholdExceeded(), old.getUsageThresholdCount()));
        old.setCollectionUsageThreshold(30 << 20);
        System.gc();
        show("collected", () -> describe(heard.take(), old));
        old.setUsageThreshold(0);
        old.setCollectionUsageThreshold(0);
        kept = null;
    }

    static Object describe(Notification notification, MemoryPoolMXBean pool) {
        var info = MemoryNotificationInfo.from((CompositeData) notification.getUserData());
        return all(notification.getType(), info.getPoolName().equals(pool.getName()), info.getUsage().getUsed() > 40 << 20);
    }

    static void options() {
        var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        show("given", () -> bean.getVMOption("MaxHeapSize").getOrigin());
        for (String[] change : new String[][] {
            {"HeapDumpOnOutOfMemoryError", "true"}, {"HeapDumpPath", "dumps"}, {"MaxHeapSize", "1"},
            {"ShowCodeDetailsInExceptionMessages", "false"},
        }) {
            show(change[0], () -> {
                bean.setVMOption(change[0], change[1]);
                return bean.getVMOption(change[0]);
            });
        }
        try {
            kept.hashCode();
        } catch (NullPointerException e) {
            System.out.println("message: " + e.getMessage());
        }
    }

    static String command(String operation, String... words) throws Exception {
        return (String) ManagementFactory.getPlatformMBeanServer().invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"), operation,
                new Object[] {words}, new String[] {String[].class.getName()});
    }

    static void commands() {
        show("threads", () -> command("threadPrint", "-l").contains("at Monitoring.command(Monitoring.java:"));
        show("histogram", () -> command("gcClassHistogram").contains("java.lang.String"));
        show("set", () -> command("vmSetFlag", "HeapDumpPath", "other") + command("vmFlags").contains("Path=other"));
        kind("unknown option", () -> command("threadPrint", "-nonsense"));
        kind("not exported", () -> command("gcHeapDump", "file"));
    }

    synchronized Object outer(Object outer, Object inner, boolean report) {
        synchronized (outer) {
            return inner(inner, report);
        }
    }

    static synchronized Object inner(Object inner, boolean report) {
        synchronized (inner) {
            return report ? locks() : null;
        }
    }

    /** Neither VM lists the lock of an object that its compiler has removed. */
    static <T> T shared(T object) {
        published = object;
        return object;
    }

    static Object locks() {
        long[] own = {Thread.currentThread().getId()};
        MonitorInfo[] monitors = ManagementFactory.getThreadMXBean().getThreadInfo(own, true, false)[0].getLockedMonitors();
        return Arrays.stream(monitors).map(it -> it.getLockedStackFrame().getMethodName() + " " + it.getClassName()).sorted().toList();
    }

    static Object liveFrame(String text, int number) throws Exception {
        Class<?> live = Class.forName("java.lang.LiveStackFrame");
        synchronized (text) {
            Object frame = ((StackWalker) call(live, "getStackWalker", null)).walk(frames -> frames.findFirst().get());
            Object[] locals = (Object[]) call(live, "getLocals", frame);
            // A compiled frame shows no variables.
            return all(call(live, "getMonitors", frame), locals.length == 0 || locals[2] == live, text, number);
        }
    }

    static Object call(Class<?> owner, String name, Object receiver) throws Exception {
        Method method = owner.getMethod(name);
        method.setAccessible(true);
        return method.invoke(receiver);
    }
}
