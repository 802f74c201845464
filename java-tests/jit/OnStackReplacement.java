import static support.Check.*;

/** Methods that are called once and loop for long: all their state has to cross into compiled code, and back. */
public class OnStackReplacement {
    static final int LONG = 200_000;

    /** A pause late in a loop, so that its last iterations run compiled. */
    static void pauseAt(long i) {
        if (i == LONG * 3 / 4) letCompilerFinish();
    }

    static Object everyType(byte b, long l, String text) {
        float f = 0.5f;
        double d = -1;
        char c = 'a';
        boolean z = false;
        int[] array = {0};
        Object nothing = null;
        long untouched = l * 3;
        for (int i = 0; i < LONG; i++) {
            pauseAt(i);
            b += 3;
            l = l * 31 + i;
            f += 0.25f;
            d = d * 0.999 + f;
            c++;
            z = !z;
            array = new int[] {array[0] + 1};
        }
        return all(b, l, f, d, (int) c, z, array, nothing, untouched, text);
    }

    static long nested() {
        long sum = 0;
        for (int i = 0; i < 20; i++) {
            int outer = i * 7;
            for (int j = 0; j < 100; j++) {
                for (int k = 0; k < 100; k++) {
                    pauseAt(i * 10_000 + j * 100 + k);
                    sum += outer ^ j * k;
                }
            }
            sum -= outer;
        }
        for (double d = 0; d < LONG; d++) {
            sum += (long) d;
        }
        return sum;
    }

    static synchronized Object locked(Object first, Object second) {
        long sum = 0;
        synchronized (first) {
            synchronized (second) {
                for (int i = 0; i < LONG; i++) {
                    pauseAt(i);
                    sum += i;
                }
                second.notify();
            }
            return all(sum, Thread.holdsLock(first), Thread.holdsLock(second), Thread.holdsLock(OnStackReplacement.class));
        }
    }

    static Object leavesByException(Object lock) {
        int[] array = new int[LONG];
        int i = 0;
        try {
            synchronized (lock) {
                while (true) {
                    pauseAt(i);
                    array[i] = i++;
                }
            }
        } catch (ArrayIndexOutOfBoundsException e) {
            return all(i, array[LONG - 1], Thread.holdsLock(lock), e.getStackTrace()[0], e.getStackTrace()[1].getMethodName());
        }
    }

    static Object insideHandler() {
        long sum = 0;
        try {
            throw new IllegalStateException("kept");
        } catch (IllegalStateException e) {
            for (int i = 0; i < LONG; i++) {
                pauseAt(i);
                sum += i % 7;
            }
            return e.getMessage() + sum;
        }
    }

    /** The loop runs with operands waiting on the stack. */
    static long insideExpression(int selector) {
        return 1000L * selector + switch (selector) {
            case 1 -> {
                int sum = 0;
                for (int i = 0; i < LONG; i++) {
                    pauseAt(i);
                    sum += i & 3;
                }
                yield sum;
            }
            default -> 0;
        };
    }

    /** The inner activation compiles the loop while the outer ones are still in it. */
    static long recursive(int depth) {
        long sum = depth;
        for (int i = 0; i < LONG / 4; i++) {
            sum += i == 10 && depth > 0 ? recursive(depth - 1) : i;
        }
        return sum;
    }

    static class InInitialiser {
        static long sum;

        static {
            for (int i = 0; i < LONG; i++) {
                pauseAt(i);
                sum += i;
            }
        }

        final long product;

        InInitialiser() {
            long p = 1;
            for (int i = 0; i < LONG; i++) {
                p = p * 3 + 1;
            }
            product = p;
        }
    }

    public static void main(String[] args) {
        show("every type", () -> everyType((byte) 1, 1L << 40, "text"));
        show("nested", OnStackReplacement::nested);
        Object lock = new Object();
        show("locked", () -> locked(lock, new Object()));
        show("released", () -> all(Thread.holdsLock(lock), Thread.holdsLock(OnStackReplacement.class)));
        show("exception", () -> leavesByException(lock));
        show("handler", OnStackReplacement::insideHandler);
        show("expression", () -> insideExpression(1));
        show("recursive", () -> recursive(4));
        show("initialisers", () -> all(InInitialiser.sum, new InInitialiser().product));
    }
}
