// args: 1
// gc-stress-interval: 50000
// vm-options: -Xmx64m
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Exhausts the heap in several ways; each time the error is caught and the heap is usable again. */
public class OutOfMemoryRecovery {
    private static final int MEGABYTE = 1 << 20;
    private static final int BEYOND_THE_HEAP = 256 * MEGABYTE;

    private static volatile Object sink;
    private static volatile boolean released;

    record Link(Link next, long[] payload) {}

    static boolean exhausts(Runnable hog) {
        try {
            hog.run();
            return false;
        } catch (OutOfMemoryError expected) {
            return true;
        }
    }

    static void smallObjects() {
        Link chain = null;
        for (int bytes = 0; bytes < BEYOND_THE_HEAP; bytes += 256) {
            chain = new Link(chain, new long[32]);
        }
        sink = chain;
    }

    static void largeArrays(int size) {
        List<byte[]> blocks = new ArrayList<>();
        for (int bytes = 0; bytes < BEYOND_THE_HEAP; bytes += size) {
            blocks.add(new byte[size]);
        }
        sink = blocks;
    }

    static void growingString() {
        StringBuilder text = new StringBuilder("x");
        while (text.length() < BEYOND_THE_HEAP) {
            text.append(text);
        }
        sink = text;
    }

    static boolean exhaustsOnTwoThreads() throws InterruptedException {
        boolean[] caught = new boolean[2];
        Runnable hog = () -> largeArrays(4096);
        Thread other = new Thread(() -> {
            while (!released) {
                Thread.onSpinWait();
            }
            caught[1] = exhausts(hog);
        });
        released = false;
        other.start();
        released = true;
        caught[0] = exhausts(hog);
        other.join();
        return caught[0] && caught[1];
    }

    static void checkRecovered(String what, boolean caught) {
        if (!caught) {
            throw new AssertionError(what + ": no OutOfMemoryError");
        }
        sink = new byte[96][MEGABYTE / 8];
        sink = null;
        System.out.println(what + ": caught and recovered");
    }

    public static void main(String[] args) throws InterruptedException {
        int scale = Integer.parseInt(args[0]);
        String[] survivors = new String[10_000];
        Arrays.setAll(survivors, i -> "survivor " + i);
        for (int round = 0; round <= scale / 50; round++) {
            checkRecovered("longest array", exhausts(() -> sink = new long[Integer.MAX_VALUE]));
            checkRecovered("nested arrays", exhausts(() -> sink = new int[1024][BEYOND_THE_HEAP / 4096]));
            checkRecovered("small objects", exhausts(OutOfMemoryRecovery::smallObjects));
            checkRecovered("large arrays", exhausts(() -> largeArrays(3 * MEGABYTE)));
            checkRecovered("growing string", exhausts(OutOfMemoryRecovery::growingString));
            checkRecovered("two threads", exhaustsOnTwoThreads());
        }
        for (int i = 0; i < survivors.length; i++) {
            if (!survivors[i].equals("survivor " + i)) {
                throw new AssertionError("survivor " + i + " was damaged");
            }
        }
        System.out.println("ok");
    }
}
