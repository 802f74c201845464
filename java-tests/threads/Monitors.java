// jdks: 8 11 17 21 25
import static support.Check.*;

import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicInteger;
import support.Wait;

/** Mutual exclusion, recursion, wait and notify, and monitors on objects that are hashed and moved while held. */
public class Monitors {
    static long counter;
    static Object garbage;

    static synchronized void increment() {
        counter++;
    }

    static int nested(Object[] locks, int index) {
        if (index == locks.length) {
            System.gc();
            int held = 0;
            for (Object lock : locks) {
                held += Thread.holdsLock(lock) ? 1 : 0;
            }
            return held;
        }
        synchronized (locks[index]) {
            return nested(locks, index + 1);
        }
    }

    static class Buffer {
        private final ArrayDeque<Integer> items = new ArrayDeque<>();

        synchronized void put(int item) throws InterruptedException {
            while (items.size() == 4) wait();
            items.add(item);
            notifyAll();
        }

        synchronized int take() throws InterruptedException {
            while (items.isEmpty()) wait();
            notifyAll();
            return items.remove();
        }
    }

    public static void main(String[] args) throws Exception {
        long[] guarded = new long[1];
        Wait.inParallel(4, () -> {
            for (int i = 0; i < 20_000; i++) {
                increment();
                synchronized (guarded) {
                    long seen = guarded[0];
                    garbage = new int[4];
                    if (i % 5000 == 0) Thread.yield();
                    guarded[0] = seen + 1;
                }
            }
        });
        System.out.println("counted " + counter + " " + guarded[0]);

        Object[] locks = new Object[300];
        for (int i = 0; i < locks.length; i++) {
            locks[i] = i % 3 == 2 ? locks[i / 2] : new Object();
        }
        show("deeply nested", () -> all(nested(locks, 0), Thread.holdsLock(locks[0])));

        Object lock = new Object();
        synchronized (lock) {
            int hash = lock.hashCode();
            lock.wait(1);
            System.gc();
            show("hash survives inflation", () -> hash == lock.hashCode());
        }
        kind("wait unowned", () -> { lock.wait(); return null; });
        kind("notify unowned", () -> { lock.notify(); return null; });
        kind("negative timeout", () -> { synchronized (lock) { lock.wait(-1); } return null; });

        Thread blocked;
        synchronized (lock) {
            blocked = Wait.start("blocked", () -> { synchronized (lock) { System.out.println("entered after the release"); } });
            Wait.state(blocked, Thread.State.BLOCKED);
            blocked.interrupt();
            System.gc();
            System.out.println("releasing");
        }
        blocked.join();

        AtomicInteger woken = new AtomicInteger();
        int[] permits = {0};
        Thread[] waiters = new Thread[3];
        for (int i = 0; i < waiters.length; i++) {
            waiters[i] = Wait.start("waiter", () -> {
                synchronized (lock) {
                    synchronized (lock) {
                        while (permits[0] == 0) lock.wait();
                        permits[0]--;
                    }
                    lock.notify(); // Still owned, if wait restored the recursion count.
                    woken.incrementAndGet();
                }
            });
            Wait.state(waiters[i], Thread.State.WAITING);
        }
        System.gc();
        for (int expected : new int[] {1, 3}) {
            synchronized (lock) {
                permits[0] = expected - woken.get();
                lock.notify();
            }
            Wait.until(() -> woken.get() == expected);
            System.out.println("woken " + woken);
        }

        Buffer buffer = new Buffer();
        AtomicInteger sum = new AtomicInteger();
        Thread producers = Wait.start("producers", () -> Wait.inParallel(2, () -> {
            for (int i = 0; i < 900; i++) buffer.put(i);
        }));
        Wait.inParallel(3, () -> {
            for (int i = 0; i < 600; i++) sum.addAndGet(buffer.take());
        });
        producers.join();
        System.out.println("consumed " + sum);
    }
}
