// modes: default int comp
import java.lang.management.*;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import support.Wait;

/** What a program can ask about its threads. */
public class Queries {
    static final ThreadMXBean BEAN = ManagementFactory.getThreadMXBean();
    /** Not volatile: HotSpot lets {@code onSpinWait} stand in for that. */
    static boolean ready;

    static ThreadInfo info(Thread thread) {
        return BEAN.getThreadInfo(thread.getId());
    }

    public static void main(String[] args) throws Exception {
        Thread[] listed = new Thread[8];
        System.out.println(Arrays.stream(listed, 0, Thread.enumerate(listed)).map(Thread::getName).toList());

        Thread spinner = Wait.start("spinner", () -> {
            while (!ready) Thread.onSpinWait();
        });
        Thread.sleep(300);
        ready = true;
        spinner.join();
        System.out.println("active: " + Thread.activeCount());

        presentWaits();
        manyWaiters();
    }

    static void presentWaits() throws Exception {
        BEAN.setThreadContentionMonitoringEnabled(true);
        Object lock = new Object();
        Pipe pipe = Pipe.open();
        synchronized (lock) {
            Thread blocked = Wait.start("blocked", () -> {
                synchronized (lock) {}
            });
            Wait.until(() -> info(blocked).getBlockedTime() > 50);
            System.out.println(info(blocked).getLockOwnerName() + " " + info(blocked).isInNative());
        }
        CountDownLatch end = new CountDownLatch(1);
        Thread waiter = Wait.start("waiter", end::await);
        Wait.until(() -> info(waiter).getWaitedTime() > 50);
        System.out.println(info(waiter).getThreadState() + " " + info(waiter).isInNative() + " " + info(waiter).isSuspended());
        end.countDown();

        Thread reader = Wait.start("reader", () -> pipe.source().read(ByteBuffer.allocate(1)));
        Wait.until(() -> info(reader).isInNative());
        pipe.sink().close();
    }

    /** Each thread owns an inflated monitor, and is blocked on that of the one before. */
    static void manyWaiters() throws Exception {
        Thread[] threads = new Thread[1500];
        Object previous = new Object();
        synchronized (previous) {
            for (int i = 0; i < threads.length; i++) {
                Object own = new Object(), wanted = previous;
                threads[i] = Wait.start("link " + i, () -> {
                    synchronized (own) {
                        synchronized (wanted) {}
                    }
                });
                while (threads[i].getState() != Thread.State.BLOCKED) Thread.yield();
                previous = own;
            }
            System.out.println("deadlocked: " + Arrays.toString(BEAN.findDeadlockedThreads()));
            long inOrder = Arrays.stream(BEAN.dumpAllThreads(true, true))
                .filter(it -> it.getThreadName().startsWith("link ") && it.getLockedMonitors().length == 1)
                .filter(it -> it.getLockOwnerName().equals("link " + (Integer.parseInt(it.getThreadName().substring(5)) - 1)))
                .count();
            System.out.println("blocked by the one before: " + inOrder);
        }
    }
}
