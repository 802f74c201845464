// Frames of every kind come back from the heap as they went there, while other threads collect and take stack traces.
// jdks: 21 25

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.security.AccessController;
import java.security.PrivilegedAction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import support.Check;
import support.Wait;

@SuppressWarnings("removal")
public class FrozenFrames {
    /** More than have stacks of their own. */
    static final int THREADS = 200;
    static final boolean MONITORS_UNMOUNT = Runtime.version().feature() >= 24;
    static final Object[] LOCKS = {new Object(), new Object(), new Object()};
    static final MethodHandle STEP;

    static {
        try {
            MethodType type = MethodType.methodType(long.class, SplittableRandom.class, int.class);
            STEP = MethodHandles.lookup().findStatic(FrozenFrames.class, "step", type);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static class Unwind extends RuntimeException {
        Unwind(boolean withTrace) {
            super(null, null, false, withTrace);
        }
    }

    static long step(SplittableRandom random, int depth) {
        if (depth == 0) {
            return bottom(random);
        }
        int[] own = {depth};
        long wide = random.nextLong();
        double real = random.nextDouble();
        long below = switch (random.nextInt(60)) {
            case 0 -> spread(random, depth, own, wide, real, "x", 1, 2, own, 3, 4.5f, random);
            case 1 -> catching(random, depth);
            case 2 -> throughHandle(random, depth);
            case 3 -> AccessController.doPrivileged((PrivilegedAction<Long>) () -> step(random, depth - 1));
            case 4 -> owning(random, depth, own);
            default -> step(random, depth - 1);
        };
        if (random.nextInt(40) == 0) {
            Thread.yield();
        }
        return below * 31 + own[0] + wide + (long) (real * 1e9);
    }

    /** Some of its arguments are passed on the stack. */
    static long spread(SplittableRandom random, int depth, int[] a, long b, double c, String d, int e, long f, int[] g,
            int h, float i, Object j) {
        return step(random, depth - 1) + a[0] + b + (long) (c * 99) + d.length() + e + f + g[0] + h + (long) i
                + (j == random ? 1 : 0);
    }

    static long catching(SplittableRandom random, int depth) {
        try {
            return step(random, depth - 1);
        } catch (Unwind e) {
            Thread.yield();
            return steps(e.getStackTrace());
        }
    }

    static long throughHandle(SplittableRandom random, int depth) {
        try {
            return (long) STEP.invokeExact(random, depth - 1);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static long owning(SplittableRandom random, int depth, Object own) {
        synchronized (own) {
            synchronized (own) {
                return step(random, depth - 1) + (Thread.holdsLock(own) ? 1 : 0);
            }
        }
    }

    static long steps(StackTraceElement[] trace) {
        return Arrays.stream(trace).filter(frame -> frame.getMethodName().equals("step")).count();
    }

    static long bottom(SplittableRandom random) {
        Thread.yield();
        switch (random.nextInt(12)) {
            case 0: throw new Unwind(true);
            case 1: throw new Unwind(false);
            case 2: return StackWalker.getInstance().walk(frames -> frames.filter(frame -> frame.getMethodName().equals("step")).count());
            case 3: return contend(random);
            case 4: return hold(LOCKS[random.nextInt(LOCKS.length)]);
            case 5: return waitBriefly(LOCKS[random.nextInt(LOCKS.length)]);
            default: return 1;
        }
    }

    /** Numbers stay in registers while compiled code waits for a monitor. */
    static long contend(SplittableRandom random) {
        long a = random.nextLong(), b = a * 3, c = b ^ 5, d = c + a, e = d * d, f = e - b, g = f ^ a;
        double x = a / 7.0, y = x * x;
        for (Object lock : LOCKS) {
            synchronized (lock) {
                a += b; b ^= c; c -= d; d *= e; e += f; f ^= g; g -= a; x += y; y /= 3;
            }
        }
        return a + b + c + d + e + f + g + Double.doubleToLongBits(x + y);
    }

    static long hold(Object lock) {
        synchronized (lock) {
            if (MONITORS_UNMOUNT) {
                Thread.yield();
            }
            return 1;
        }
    }

    static long waitBriefly(Object lock) {
        synchronized (lock) {
            try {
                lock.notify();
                lock.wait(1);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
            return Thread.holdsLock(lock) ? 2 : 3;
        }
    }

    static void mixed() throws InterruptedException {
        AtomicLong sum = new AtomicLong();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < THREADS; i++) {
            SplittableRandom random = new SplittableRandom(i);
            threads.add(Thread.startVirtualThread(() -> {
                for (int round = 0; round < 30; round++) {
                    sum.addAndGet(catching(random, 1 + random.nextInt(90)));
                }
            }));
        }
        int looks = 0;
        for (Thread thread : threads) {
            while (thread.isAlive()) {
                threads.get(looks++ % THREADS).getStackTrace();
                if (looks % 200 == 0) {
                    System.gc();
                }
                thread.join(0, 1);
            }
        }
        System.out.println("mixed: " + sum);
    }

    /** New threads, which have no stacks of their own, meet monitors that are held. */
    static void contended() throws InterruptedException {
        AtomicLong sum = new AtomicLong();
        SplittableRandom seeds = new SplittableRandom(1);
        for (int i = 0; i < 20_000; i++) {
            contend(seeds);
        }
        Check.letCompilerFinish();
        for (Object lock : LOCKS) {
            SplittableRandom random = seeds.split();
            Thread thread;
            synchronized (lock) {
                thread = Thread.startVirtualThread(() -> sum.addAndGet(contend(random)));
                Wait.state(thread, Thread.State.BLOCKED);
                System.gc();
            }
            thread.join();
        }
        System.out.println("contended: " + sum);
    }

    static long spin(int rounds) {
        long sum = 0;
        int[] own = {3};
        for (int i = 0; i < rounds; i++) {
            sum += i % own[0];
            if (i % 5000 == 0) {
                Thread.yield();
            }
        }
        return sum;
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

    static int count(int depth, Check.Statement innermost) throws Throwable {
        if (depth == 0) {
            innermost.execute();
            return 0;
        }
        return count(depth - 1, innermost) + shape.sides();
    }

    static Thread start(String name, Check.Statement body) {
        return Thread.startVirtualThread(() -> Check.run(name, body));
    }

    /** Each frame of a deep stack finds that its code has become invalid, and then parks again as it is interpreted. */
    static void invalidated() throws Throwable {
        Check.Statement[] idle = {() -> {}, () -> {}, () -> {}};
        for (int i = 0; i < 3000; i++) {
            count(20, idle[i % 3]);
        }
        Check.letCompilerFinish();
        CountDownLatch release = new CountDownLatch(1);
        Thread thread = start("invalidated", () -> System.out.println(count(300, () -> {
            release.await();
            Thread.yield();
        })));
        Wait.state(thread, Thread.State.WAITING);
        System.out.println(Arrays.stream(thread.getStackTrace()).filter(it -> it.getMethodName().equals("count")).count());
        shape = (Shape) Class.forName("FrozenFrames$Late").getDeclaredConstructor().newInstance();
        System.gc();
        System.gc();
        release.countDown();
        thread.join();
    }

    /** Yields on its way back from the end of the stack. */
    static int overflow(int depth) {
        int deepest;
        try {
            deepest = overflow(depth + 1);
        } catch (StackOverflowError e) {
            return depth;
        }
        if ((deepest - depth) % 500 == 400) {
            Thread.yield();
        }
        return deepest;
    }

    public static void main(String[] args) throws Throwable {
        contended();
        mixed();
        start("loop", () -> System.out.println(spin(1_000_000))).join();
        invalidated();
        start("overflow", () -> System.out.println(overflow(0) > 2000 && overflow(0) > 2000)).join();
    }
}
