// jdks: 8 11 17 21 25
import java.util.concurrent.atomic.AtomicInteger;
import support.Wait;

/** The memory model's guarantees for volatile and final fields, and safepoints in loops that make no calls. */
public class Visibility {
    static final int ROUNDS = 20_000;

    static volatile boolean stop;
    static volatile int x, y;
    static volatile long wide;
    static volatile int published;
    static int payload;
    static Frozen racy = new Frozen(0);

    static final class Frozen {
        final int[] values;

        Frozen(int value) {
            values = new int[] {value, ~value};
        }
    }

    /** Lets two threads pass each round together, without a lock that would order their accesses. */
    static void meet(AtomicInteger arrivals, int round) {
        arrivals.incrementAndGet();
        for (int spins = 0; arrivals.get() < 2 * (round + 1); spins++) {
            if (spins > 200) Thread.yield();
        }
    }

    public static void main(String[] args) throws Exception {
        Thread spinner = Wait.start("spinner", () -> { while (!stop) {} });
        for (int i = 0; i < 3; i++) {
            Thread.sleep(30);
            System.gc();
        }
        stop = true;
        spinner.join();
        System.out.println("a spinning thread stops for the collector, and sees a volatile store");

        // Each thread stores and then loads; in any one round at least one must see the other's store.
        int rounds = 1500;
        boolean[] missedX = new boolean[rounds], missedY = new boolean[rounds];
        AtomicInteger arrivals = new AtomicInteger();
        Thread other = Wait.start("other", () -> {
            for (int i = 0; i < rounds; i++) {
                meet(arrivals, i);
                y = i + 1;
                missedX[i] = x <= i;
            }
        });
        int reordered = 0;
        for (int i = 0; i < rounds; i++) {
            meet(arrivals, i);
            x = i + 1;
            missedY[i] = y <= i;
        }
        other.join();
        for (int i = 0; i < rounds; i++) {
            reordered += missedX[i] && missedY[i] ? 1 : 0;
        }
        System.out.println("stores passed by loads: " + reordered);

        Thread writer = Wait.start("writer", () -> {
            for (int i = 1; i <= ROUNDS; i++) {
                racy = new Frozen(i);
                wide = i % 2 - 1;
                payload = i;
                published = i;
            }
        });
        int stale = 0, torn = 0, unfrozen = 0;
        for (int seen = 0; seen < ROUNDS; ) {
            seen = published;
            stale += payload < seen ? 1 : 0;
            long value = wide;
            torn += value != 0 && value != -1 ? 1 : 0;
            int[] values = racy.values;
            unfrozen += values[0] != ~values[1] ? 1 : 0;
        }
        writer.join();
        System.out.println("stale " + stale + ", torn " + torn + ", unfrozen " + unfrozen);
    }
}
