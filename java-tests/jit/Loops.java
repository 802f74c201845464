// jdks: 8 11 17 21 25
import static support.Check.*;

/** Loops in which moving or dropping a check, a load or a store changes the result. */
public class Loops {
    static class Box {
        int value;
    }

    static int written;

    static int range(int[] a, int from, int to, int step, int offset) {
        int sum = 0;
        for (int i = from; i < to; i += step) {
            sum += a[i + offset];
            written = i;
        }
        return sum;
    }

    static int inclusive(int[] a, int last) {
        int sum = 0;
        for (int i = 0; i <= last; i++) {
            sum += a[i];
            written = i;
        }
        return sum;
    }

    static int downwards(int[] a, int from, int to) {
        int sum = 0;
        for (int i = from; i >= to; i--) {
            sum = sum * 3 + a[i];
            written = i;
        }
        return sum;
    }

    static int masked(int[] a, int i) {
        return a[i & (a.length - 1)] + a[i % a.length];
    }

    static int wraps(int from) {
        int count = 0;
        for (int i = from; i > 0; i += 3) {
            count++;
        }
        return count;
    }

    static int shrinking(int[] a, int[] shorter, int when) {
        int sum = 0;
        for (int i = 0, n = a.length; i < n; i++) {
            if (i == when) a = shorter;
            sum += a[i];
        }
        return sum;
    }

    static int invariant(Box box, int divisor, int trips) {
        int sum = 0;
        for (int i = 0; i < trips; i++) {
            written = i + 50;
            sum += box.value / divisor;
        }
        return sum;
    }

    static int[] aliased(int[] from, int[] to, Box read, Box write) {
        for (int i = 1; i < from.length; i++) {
            to[i] = from[i - 1] + from[0] + read.value;
            write.value = i;
        }
        return to;
    }

    static float unordered(float[] values) {
        float sum = 0;
        for (float value : values) {
            sum += value;
        }
        return sum;
    }

    /** The result, or the exception, together with how far the loop came. */
    static void progress(String name, Expression loop) {
        written = -1;
        show(name, loop);
        System.out.println("  reached " + written);
    }

        static long counts(int from, int to, int step) {
        int i = from, follower = 11;
        long wide = 5;
        for (; i < to; i++) {
            follower += step;
            wide -= 3;
        }
        return i + 31L * follower + 961 * wide;
    }

    public static void main(String[] args) {
        hot("only counts", () -> all(counts(-7, 300, 1 << 29), counts(9, 2, 1), counts(Integer.MAX_VALUE - 60, Integer.MAX_VALUE, -3)));

        int[] eight = {1, 2, 3, 4, 5, 6, 7, 8};
        Box box = new Box();
        box.value = 12;
        for (int round = 0; round < 2; round++) {
            hot("in range", () -> all(range(eight, 0, 7, 2, 1), inclusive(eight, 7), downwards(eight, 7, 0), masked(eight, 13),
                    shrinking(eight, eight, 3), invariant(box, 4, 5), wraps(Integer.MAX_VALUE - 10)));
            hot("distinct", () -> aliased(eight, new int[8], box, new Box()));
            hot("float order", () -> unordered(new float[] {1e8f, 1, -1e8f, 1, 1e-3f, 3}));
            heat(4000);

            progress("no trips", () -> all(range(null, 5, 5, 1, 0), invariant(null, 0, 0), inclusive(new int[0], -1)));
            progress("past the end", () -> range(eight, 0, 9, 1, 0));
            progress("before the start", () -> range(eight, 0, 8, 1, -1));
            progress("step overflows", () -> range(eight, 5, 8, Integer.MAX_VALUE, 0));
            progress("offset overflows", () -> range(eight, Integer.MIN_VALUE, Integer.MIN_VALUE + 3, 1, Integer.MIN_VALUE));
            progress("limit is the largest int", () -> inclusive(eight, Integer.MAX_VALUE));
            progress("below zero", () -> downwards(eight, 3, Integer.MIN_VALUE));
            progress("mask of an empty array", () -> masked(new int[0], 1));
            progress("negative remainder", () -> masked(eight, -3));
            progress("array replaced", () -> shrinking(eight, new int[5], 3));
            progress("null invariant", () -> invariant(null, 1, 3));
            progress("zero invariant", () -> invariant(box, 0, 3));
            progress("aliased", () -> {
                int[] both = eight.clone();
                Box same = new Box();
                return aliased(both, both, same, same);
            });
        }
    }
}
