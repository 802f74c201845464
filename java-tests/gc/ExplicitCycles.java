// With this option, System.gc() is a whole cycle and no full collection. It finds every old object that was dead when it
// was called, also if a marking was under way. G1 may need several calls.
// vm-options: -XX:+ExplicitGCInvokesConcurrent -Xmx128m -XX:MaxGCPauseMillis=1
// modes: default int comp
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;

public class ExplicitCycles {
    record Link(Link next) {}

    static Link ballast;
    static Object held;
    static volatile boolean isOver;

    static long count(String collector) {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().filter(bean -> bean.getName().equals(collector))
                .mapToLong(GarbageCollectorMXBean::getCollectionCount).findAny().getAsLong();
    }

    public static void main(String[] arguments) throws InterruptedException {
        // Too much to mark in one pause.
        for (int i = 0; i < 1_000_000; i++) {
            ballast = new Link(ballast);
        }
        Thread rival = new Thread(() -> {
            while (!isOver) {
                System.gc();
            }
        });
        rival.start();
        boolean keepsLive = true, findsDead = true;
        for (int round = 0; round < 5; round++) {
            held = new Object();
            ReferenceQueue<Object> queue = new ReferenceQueue<>();
            WeakReference<Object> weak = new WeakReference<>(held);
            PhantomReference<Object> phantom = new PhantomReference<>(held, queue);
            System.gc();
            keepsLive &= weak.refersTo(held) && phantom.refersTo(held);
            held = null;
            System.gc();
            findsDead &= weak.refersTo(null) && queue.remove() == phantom;
        }
        isOver = true;
        rival.join();
        System.out.println("keeps the live: " + keepsLive + ", finds the dead: " + findsDead);
        System.out.println("a cycle for each call: " + (count(Runtime.version().feature() < 21 ? "G1 Young Generation" : "G1 Concurrent GC") >= 10));
        System.out.println("full collections: " + count("G1 Old Generation"));
    }
}
