// args: 5
// jdks: 8 11 17 21 25
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;

/** 2000 live threads (at scale 100) pass a token round a ring while their stacks are collected. */
public class ManyThreads {
    private static final int LAPS = 3;
    private static final int FRAMES = 20;
    private static final ThreadLocal<String> NAME = new ThreadLocal<>();

    private final Semaphore[] turns;
    private final CountDownLatch started;
    /** Deliberately not volatile: the semaphores order every access. */
    private long token = 1;

    ManyThreads(int count) {
        turns = new Semaphore[count + 1];
        Arrays.setAll(turns, i -> new Semaphore(0));
        started = new CountDownLatch(count);
    }

    /** Takes part in the ring from beneath frames that each hold the only reference to an array. */
    void relay(int id, int frames) {
        int[] local = {id, frames};
        if (frames > 0) {
            relay(id, frames - 1);
        } else {
            started.countDown();
            for (int lap = 0; lap < LAPS; lap++) {
                turns[id].acquireUninterruptibly();
                token = token * 31 + NAME.get().hashCode();
                turns[id + 1].release();
            }
        }
        if (!Arrays.equals(local, new int[] {id, frames}) || !NAME.get().equals("runner " + id)) {
            throw new AssertionError("thread " + id + " lost its own state");
        }
    }

    public static void main(String[] args) throws InterruptedException {
        int count = 20 * Integer.parseInt(args[0]);
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        ManyThreads ring = new ManyThreads(count);
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            int id = i;
            threads[id] = new Thread(() -> {
                NAME.set("runner " + id);
                ring.relay(id, FRAMES);
            });
            threads[id].start();
        }
        ring.started.await();
        System.out.println("alive: " + Arrays.stream(threads).filter(Thread::isAlive).count());
        for (int lap = 0; lap < LAPS; lap++) {
            ring.turns[0].release();
            System.gc();
            ring.turns[count].acquire();
            System.out.println("lap " + lap + ": " + ring.token);
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println("alive: " + Arrays.stream(threads).filter(Thread::isAlive).count());
        System.out.println("ok");
    }
}
