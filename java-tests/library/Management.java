// gc-stress-interval: 20000
import static support.Check.*;

import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;
import javax.management.*;
import javax.management.openmbean.CompositeData;
import support.Wait;

/** What {@code java.lang.management} says about things whose true figures the program knows. */
public class Management {
    static volatile Object sink;

    public static class Loaded {}

    public static void main(String[] args) throws Exception {
        runtime();
        memory();
        collectors();
        threads();
        deadlocks();
        server();
    }

    static void runtime() throws Exception {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        show("pid", () -> runtime.getPid() == ProcessHandle.current().pid());
        show("clock", () -> Math.abs(runtime.getStartTime() + runtime.getUptime() - System.currentTimeMillis()) < 5000);
        show("arguments", () -> runtime.getInputArguments().contains("Management"));
        show("processors", () -> ManagementFactory.getOperatingSystemMXBean().getAvailableProcessors()
                == Runtime.getRuntime().availableProcessors());
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        long before = classes.getTotalLoadedClassCount();
        Class.forName("Management$Loaded");
        show("classes", () -> classes.getTotalLoadedClassCount() > before && classes.getLoadedClassCount() > 400);
        HotSpotDiagnosticMXBean diagnostic = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        show("alignment", () -> diagnostic.getVMOption("ObjectAlignmentInBytes").getValue());
        show("no option", () -> diagnostic.getVMOption("NoSuchOption"));
    }

    static void memory() {
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        memory.gc();
        long before = memory.getHeapMemoryUsage().getUsed();
        sink = new byte[20 << 20];
        memory.gc();
        show("megabytes kept", () -> Math.round((memory.getHeapMemoryUsage().getUsed() - before) / 1e7));
        show("outside the heap", () -> memory.getNonHeapMemoryUsage().getUsed() > 0);
        boolean consistent = true;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            consistent &= pool.getUsage().getUsed() <= pool.getPeakUsage().getUsed();
            consistent &= pool.getMemoryManagerNames().length > 0;
            consistent &= (pool.getCollectionUsage() != null) == (pool.getType() == MemoryType.HEAP);
            pool.resetPeakUsage();
        }
        System.out.println("pools: " + consistent);
        show("a peak outlasts a collection", () -> ManagementFactory.getMemoryPoolMXBeans().stream().allMatch(pool -> {
            memory.gc();
            pool.resetPeakUsage();
            sink = new Object();
            long used = pool.getUsage().getUsed();
            memory.gc();
            return pool.getType() != MemoryType.HEAP || used <= pool.getPeakUsage().getUsed();
        }));
    }

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(gc -> gc.getCollectionCount()).sum();
    }

    static void collectors() throws Exception {
        BlockingQueue<GarbageCollectionNotificationInfo> heard = new LinkedBlockingQueue<>();
        NotificationListener listener = (notification, handback) -> {
            var info = GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData());
            if (info.getGcAction().contains("major")) {
                heard.add(info);
            }
        };
        List<GarbageCollectorMXBean> beans = ManagementFactory.getGarbageCollectorMXBeans();
        beans.forEach(gc -> ((NotificationEmitter) gc).addNotificationListener(listener, null, null));
        long before = collections();
        System.gc();
        show("counted", () -> collections() > before);
        var info = heard.take();
        show("notified", () -> all(info.getGcAction(), info.getGcInfo().getId() > 0,
                info.getGcInfo().getMemoryUsageAfterGc().size() == ManagementFactory.getMemoryPoolMXBeans().size()));
        for (GarbageCollectorMXBean gc : beans) {
            ((NotificationEmitter) gc).removeNotificationListener(listener);
            if (gc.getName().equals(info.getGcName())) {
                show("last", () -> ((com.sun.management.GarbageCollectorMXBean) gc).getLastGcInfo().getDuration() >= 0);
            }
        }
    }

    static void threads() throws Exception {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long id = Thread.currentThread().getId();
        long allocated = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < 100_000; i++) {
            sink = new byte[84];
        }
        long megabytes = (threads.getThreadAllocatedBytes(new long[] {id})[0] - allocated) / 1_000_000;
        System.out.println("megabytes allocated: " + megabytes);
        show("time", () -> threads.getCurrentThreadUserTime() >= 0 && threads.getThreadCpuTime(id) > 0);
        show("unknown thread", () -> all(threads.getThreadCpuTime(1 << 30), threads.getThreadInfo(1 << 30)));

        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        Thread blocked;
        long started = threads.getTotalStartedThreadCount();
        lock.lock();
        synchronized (monitor) {
            blocked = Wait.start("blocked", () -> {
                synchronized (monitor) {
                    sink = null;
                }
            });
            Wait.state(blocked, Thread.State.BLOCKED);
            ThreadInfo other = threads.getThreadInfo(blocked.getId(), 1);
            show("blocked", () -> all(other.getThreadName(), other.getThreadState(), other.getLockOwnerName(),
                    other.getLockInfo().getIdentityHashCode() == monitor.hashCode(), other.getBlockedCount() > 0,
                    other.getStackTrace().length, other.getStackTrace()[0].getClassName()));
            ThreadInfo own = threads.getThreadInfo(new long[] {id}, true, true)[0];
            show("owner", () -> all(own.getThreadState(), own.getLockedMonitors().length,
                    own.getLockedMonitors()[0].getIdentityHashCode() == monitor.hashCode(),
                    own.getLockedSynchronizers().length, own.getLockedSynchronizers()[0].getClassName()));
        }
        lock.unlock();
        blocked.join();
        show("started", () -> threads.getTotalStartedThreadCount() > started);
        show("known at once", () -> {
            for (int i = 0; i < 50; i++) {
                CountDownLatch done = new CountDownLatch(1);
                Thread fresh = Wait.start("fresh", done::await);
                boolean known = threads.getThreadInfo(fresh.getId()) != null;
                done.countDown();
                fresh.join();
                if (!known) {
                    return false;
                }
            }
            return true;
        });
        show("listed", () -> threads.dumpAllThreads(false, false).length == threads.getAllThreadIds().length);
    }

    static void cross(String name, CyclicBarrier barrier, Object first, Object second) {
        Thread thread = new Thread(() -> hold(first, () -> {
            barrier.await();
            hold(second, () -> {});
        }), name);
        thread.setDaemon(true);
        thread.start();
    }

    static void hold(Object lock, Statement body) {
        try {
            if (lock instanceof Lock) {
                ((Lock) lock).lock();
                body.execute();
            } else {
                synchronized (lock) {
                    body.execute();
                }
            }
        } catch (Throwable thrown) {
            throw new AssertionError(thrown);
        }
    }

    static List<String> names(long[] ids) {
        return Arrays.stream(ManagementFactory.getThreadMXBean().getThreadInfo(ids))
                .map(info -> info.getThreadName() + " waits for " + info.getLockOwnerName()).sorted().toList();
    }

    static void deadlocks() throws Exception {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        show("no deadlock", threads::findDeadlockedThreads);
        CyclicBarrier barrier = new CyclicBarrier(4);
        Object a = new Object(), b = new Object(), c = new Object(), d = new ReentrantLock();
        cross("ab", barrier, a, b);
        cross("ba", barrier, b, a);
        cross("cd", barrier, c, d);
        cross("dc", barrier, d, c);
        Wait.until(() -> threads.findDeadlockedThreads() != null && threads.findDeadlockedThreads().length == 4);
        show("on monitors", () -> names(threads.findMonitorDeadlockedThreads()));
        show("on any lock", () -> names(threads.findDeadlockedThreads()));
    }

    /** Monitoring tools read every attribute of every bean. */
    static void server() throws Exception {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        for (ObjectName name : server.queryNames(new ObjectName("java.lang:*"), null)) {
            for (MBeanAttributeInfo attribute : server.getMBeanInfo(name).getAttributes()) {
                try {
                    server.getAttribute(name, attribute.getName());
                } catch (RuntimeMBeanException refused) {
                    // These are optional, and throw where the bean says that it does not support them.
                    if (!attribute.getName().matches(".*Threshold.*|TotalCompilationTime")) {
                        System.out.println(name + " " + attribute.getName() + ": " + refused.getCause());
                    }
                }
            }
        }
        System.out.println("every attribute was read");
    }
}
