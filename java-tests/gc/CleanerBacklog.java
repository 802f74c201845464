// A program that registers actions faster than its cleaner runs them is slowed, and does not run out of memory. HotSpot
// may throw OutOfMemoryError.
// vm-options: -Xmx24m
// modes: default comp gc-stress
import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicInteger;

public class CleanerBacklog {
    static final AtomicInteger CLEANED = new AtomicInteger();
    static volatile int sink;

    record Action(byte[] data) implements Runnable {
        @Override
        public void run() {
            for (byte value : data) {
                sink += value;
            }
            CLEANED.incrementAndGet();
        }
    }

    public static void main(String[] arguments) {
        Cleaner cleaner = Cleaner.create();
        for (int i = 0; i < 30_000; i++) {
            cleaner.register(new Object(), new Action(new byte[4000]));
        }
        System.out.println("all but a heap's worth have been cleaned: " + (CLEANED.get() > 23_000));
    }
}
