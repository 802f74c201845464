// A program that makes objects faster than they are finalized is slowed, and does not run out of memory. On HotSpot it
// is a race.
// vm-options: -Xmx24m
// modes: default comp gc-stress
// jdk: 11
import java.util.concurrent.atomic.AtomicInteger;

public class FinalizerBacklog {
    static final AtomicInteger FINALIZED = new AtomicInteger();
    static volatile int sink;

    final byte[] data = new byte[4000];

    @Override
    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() {
        for (byte value : data) {
            sink += value;
        }
        FINALIZED.incrementAndGet();
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 30_000; i++) {
            new FinalizerBacklog();
        }
        System.out.println("all but a heap's worth have been finalized: " + (FINALIZED.get() > 23_000));
    }
}
