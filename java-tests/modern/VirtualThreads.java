// Virtual threads: frames that survive yields, collections and deoptimisation; monitors; interruption; stack traces.
// jdks: 21 25

import java.lang.ref.WeakReference;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import support.Check;
import support.Wait;

public class VirtualThreads {
    static Thread start(Check.Statement body) {
        return Thread.ofVirtual().name("virtual").start(() -> {
            try {
                body.execute();
            } catch (Throwable thrown) {
                System.out.println("ended with " + Check.describe(thrown));
            }
        });
    }

    static void many(int count, Check.Statement body) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            threads.add(start(body));
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    /** Every frame holds a young object, a long and a double across the yield. */
    static long descend(int depth, Thread self) {
        int[] own = {depth};
        long wide = depth * 0x1_0000_0001L;
        double real = depth / 4.0;
        if (depth == 0) {
            Thread.yield();
        }
        long below = depth == 0 ? 0 : descend(depth - 1, self);
        return Thread.currentThread() == self ? below + own[0] + wide + (long) (real * 4) : -1;
    }

    static void frames() throws InterruptedException {
        AtomicLong sum = new AtomicLong();
        AtomicInteger rounds = new AtomicInteger();
        many(40, () -> {
            for (int i = 0; i < 200; i++) {
                sum.addAndGet(descend(20, Thread.currentThread()) + new byte[8000].length);
                if (rounds.incrementAndGet() % 2000 == 0) {
                    System.gc();
                }
            }
        });
        System.out.println("frames: " + sum);
    }

    static class Shape {
        int sides() {
            return 3;
        }
    }

    static class Late extends Shape {
        int sides() {
            return 5;
        }
    }

    static volatile Shape shape = new Shape();
    static volatile boolean holding;

    static int measure(Runnable between) {
        int before = shape.sides();
        between.run();
        return before * 10 + shape.sides();
    }

    /** A class that is loaded while the thread is parked breaks what its compiled frame assumed. */
    static void deoptimisation() throws Exception {
        Runnable[] steps = {() -> {}, () -> {}, () -> {}};
        Thread thread = start(() -> {
            for (int i = 0; i < 60_000; i++) {
                measure(steps[i % 3]);
                if (i == 50_000) {
                    Check.letCompilerFinish();
                }
            }
            System.out.println("deoptimised: " + measure(() -> {
                holding = true;
                while (holding) {
                    LockSupport.park();
                }
            }));
        });
        Wait.until(() -> holding && thread.getState() == Thread.State.WAITING);
        shape = (Shape) Class.forName("VirtualThreads$Late").getDeclaredConstructor().newInstance();
        System.gc();
        holding = false;
        LockSupport.unpark(thread);
        thread.join();
    }

    static int counter;

    static void monitors() throws InterruptedException {
        Object lock = new Object();
        Check.Statement count = () -> {
            for (int i = 0; i < 200; i++) {
                synchronized (lock) {
                    int seen = counter;
                    if (i % 8 == 0) {
                        Thread.yield();
                    }
                    counter = seen + 1;
                }
            }
        };
        Thread platform = Wait.start("platform", count);
        many(50, count);
        platform.join();
        System.out.println("counter: " + counter);

        Thread waiter = start(() -> {
            synchronized (lock) {
                lock.wait(5);
                while (counter != 0) {
                    lock.wait();
                }
                System.out.println("notified, holding the lock: " + Thread.holdsLock(lock));
                lock.wait(600_000);
            }
        });
        Wait.state(waiter, Thread.State.WAITING);
        synchronized (lock) {
            counter = 0;
            lock.notify();
            Wait.state(waiter, Thread.State.BLOCKED);
        }
        Wait.state(waiter, Thread.State.TIMED_WAITING);
        waiter.interrupt();
        waiter.join();
    }

    static void handOver() throws InterruptedException {
        SynchronousQueue<Integer> queue = new SynchronousQueue<>();
        Thread producer = start(() -> {
            for (int i = 0; i < 5000; i++) {
                queue.put(i);
            }
        });
        many(1, () -> {
            long sum = 0;
            for (int i = 0; i < 5000; i++) {
                sum += queue.take();
            }
            System.out.println("handed over: " + sum);
        });
        producer.join();
    }

    static void sockets() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Thread reader = start(() -> {
                try (Socket socket = server.accept()) {
                    System.out.println("read: " + socket.getInputStream().read());
                }
            });
            try (Socket socket = new Socket(server.getInetAddress(), server.getLocalPort())) {
                Wait.state(reader, Thread.State.WAITING);
                socket.getOutputStream().write(42);
                reader.join();
            }
        }
    }

    static List<String> names(StackTraceElement[] frames) {
        return Arrays.stream(frames).map(StackTraceElement::getMethodName).toList();
    }

    static void traces() throws InterruptedException {
        CountDownLatch release = new CountDownLatch(1);
        Thread thread = start(() -> {
            System.out.println("own: " + names(new Throwable().getStackTrace()));
            System.out.println("walked: " + StackWalker.getInstance().walk(all -> all.map(f -> f.getMethodName()).toList()));
            release.await();
            holding = true;
            while (holding) {
                counter++;
            }
        });
        Wait.state(thread, Thread.State.WAITING);
        System.out.println("parked: " + names(thread.getStackTrace()));
        release.countDown();
        Wait.until(() -> holding);
        System.out.println("running: " + names(thread.getStackTrace()));
        Thread.getAllStackTraces().forEach((carrier, frames) -> {
            if (names(frames).contains("runContinuation")) {
                System.out.println("carrier: " + names(frames).subList(0, 2));
            }
        });
        holding = false;
        thread.join();
        System.out.println("ended: " + names(thread.getStackTrace()) + " " + thread.getState());
    }

    static int overflow(int depth) {
        return overflow(depth + 1) + 1;
    }

    static void endings() throws InterruptedException {
        many(1, () -> overflow(0));
        Thread sleeper = start(() -> Thread.sleep(600_000));
        Wait.state(sleeper, Thread.State.TIMED_WAITING);
        sleeper.interrupt();
        sleeper.join();

        List<WeakReference<Object>> held = new ArrayList<>();
        many(1, () -> {
            Object object = new Object();
            held.add(new WeakReference<>(object));
            Thread.yield();
            System.gc();
            System.out.println("kept by a frame: " + (held.get(0).get() == object));
        });
        System.out.println("let go at the end: " + Wait.collected(() -> held.get(0).get() == null));
    }

    public static void main(String[] args) throws Exception {
        frames();
        deoptimisation();
        monitors();
        handOver();
        sockets();
        traces();
        endings();
    }
}
