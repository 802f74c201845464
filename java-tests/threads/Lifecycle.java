// jdks: 8 11 17 21 25
import static support.Check.*;

import java.util.concurrent.locks.LockSupport;
import support.Wait;

/** Thread states, interruption, parking, groups, thread locals, and the VM outliving its main thread. */
public class Lifecycle {
    static volatile boolean released;

    static void interrupt(String name, Thread.State state, Statement blocking) throws InterruptedException {
        Statement report = () -> {
            run(name, blocking);
            System.out.println("  flag afterwards: " + Thread.interrupted());
        };
        Thread thread = Wait.start(name, report);
        Wait.state(thread, state);
        thread.interrupt();
        thread.join();

        Thread.currentThread().interrupt();
        run(name + ", interrupted before", report);
    }

    public static void main(String[] args) throws Exception {
        Thread main = Thread.currentThread();
        show("main", () -> all(main, main.isDaemon(), main.isAlive(), main.getState(), main.getThreadGroup().getParent().getName()));

        Thread idle = new Thread(() -> {}, "茶 with a name longer than the kernel allows");
        show("new", () -> all(idle.getState(), idle.isAlive()));
        idle.setPriority(Thread.MAX_PRIORITY);
        idle.start();
        idle.join();
        idle.interrupt();
        LockSupport.unpark(idle);
        show("ended", () -> all(idle.getState(), idle.isAlive(), idle.getThreadGroup(), idle.getName()));
        run("started twice", idle::start);
        run("negative sleep", () -> Thread.sleep(-1));

        Object lock = new Object();
        interrupt("sleep", Thread.State.TIMED_WAITING, () -> Thread.sleep(Long.MAX_VALUE));
        interrupt("wait", Thread.State.WAITING, () -> { synchronized (lock) { lock.wait(); } });
        interrupt("timed wait", Thread.State.TIMED_WAITING, () -> { synchronized (lock) { lock.wait(Long.MAX_VALUE); } });
        interrupt("join", Thread.State.WAITING, () -> Thread.currentThread().join());
        interrupt("park", Thread.State.TIMED_WAITING, () -> {
            while (!Thread.currentThread().isInterrupted()) LockSupport.parkNanos(Long.MAX_VALUE);
        });

        LockSupport.unpark(main);
        LockSupport.park();
        LockSupport.parkNanos(1000);
        LockSupport.parkUntil(System.currentTimeMillis() + 2);
        LockSupport.parkUntil(1);
        long start = System.nanoTime();
        Thread.sleep(20);
        System.out.println("slept long enough: " + (System.nanoTime() - start >= 20_000_000));

        Thread parked = Wait.start("parked", () -> { while (!released) LockSupport.park(lock); });
        Wait.until(() -> LockSupport.getBlocker(parked) == lock);
        released = true;
        LockSupport.unpark(parked);
        parked.join();

        ThreadLocal<String> plain = ThreadLocal.withInitial(() -> "initial");
        InheritableThreadLocal<String> inherited = new InheritableThreadLocal<>();
        plain.set("main's");
        inherited.set("main's");
        ThreadGroup group = new ThreadGroup("group") {
            @Override
            public void uncaughtException(Thread thread, Throwable thrown) {
                System.out.println(thread.getName() + " in " + thread.getThreadGroup() + " threw " + thrown + ", holding the lock: " + Thread.holdsLock(lock));
            }
        };
        Thread failing = new Thread(group, () -> {
            synchronized (lock) {
                throw new IllegalStateException(plain.get() + " " + inherited.get());
            }
        }, "failing", 256 << 10);
        failing.start();
        failing.join();

        // Neither daemon may keep the VM alive; the last thread must.
        for (Runnable forever : new Runnable[] {() -> { while (true) LockSupport.park(); }, () -> { while (true) Thread.yield(); }}) {
            Thread daemon = new Thread(forever);
            daemon.setDaemon(true);
            daemon.start();
        }
        Wait.start("last", () -> {
            main.join();
            System.out.println("main is " + main.getState());
        });
    }
}
