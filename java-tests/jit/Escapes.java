import static support.Check.*;

/** Boxes and locks that the compiler removes must be there again when it gives up, and long loops must let others collect. */
public class Escapes {
    static Object first, second;
    static volatile int sink;

    static class Counter {
        int count;

        synchronized boolean add(int amount, boolean rare) {
            count += amount;
            if (rare) {
                notifyAll();
                first = this;
                return Thread.holdsLock(this);
            }
            return false;
        }
    }

    static long boxes(int i, long l, boolean rare) {
        Integer small = i;
        Long wide = l;
        if (rare) {
            first = small;
            second = wide;
        }
        return small + wide;
    }

    static int locks(int amount, boolean rare) {
        Counter counter = new Counter();
        synchronized (counter) {
            for (int i = 0; i < 3; i++) {
                if (counter.add(amount, rare && i == 1)) counter.count += 1000;
            }
        }
        return counter.count;
    }

    static Object[] kept(int i, long l) {
        return new Object[] {i, l};
    }

    static int spin(int count, int divisor) {
        int x = 1;
        for (int i = 0; i < count; i++) x = (x + i) / divisor / divisor / divisor / divisor / divisor / divisor;
        return x;
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int i = 0; i < 30_000; i++) {
            if (i == 25_000) letCompilerFinish();
            sum += boxes(i - 200, i % 300, false) + locks(i, false) + spin(i % 200, 3);
        }
        System.out.println(sum + boxes(-128, 127, true));
        System.out.println((first == Integer.valueOf(-128)) + " " + (second == Long.valueOf(127)));
        System.out.println(locks(5, true) + " " + Thread.holdsLock(first));
        for (long value : new long[] {-129, -128, 0, 127, 128, 1L << 32, Integer.MAX_VALUE, Long.MAX_VALUE}) {
            hot("box of " + value, () -> {
                Object[] a = kept((int) value, value), b = kept((int) value, value);
                return all(a[0], a[1], a[0] == b[0], a[1] == b[1]);
            });
        }
        heat(2000);

        Thread spinner = new Thread(() -> {
            while (true) sink = spin(Integer.MAX_VALUE, sink | 1);
        });
        spinner.setDaemon(true);
        spinner.start();
        for (int i = 0; i < 8; i++) {
            letCompilerFinish();
            System.gc();
        }
        System.out.println("collected while a counted loop ran");
    }
}
