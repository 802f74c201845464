// vm-options: -XX:+IgnoreUnrecognizedVMOptions -XX:CompileExclude=Vectors::round
// jdk: 11
import static support.Check.*;

import java.util.Arrays;
import java.util.Random;

/** Loops that become vector code, on every length around the vector sizes, with overlaps and edge values. */
public class Vectors {
    static void shifted(int[] from, int start, int[] to, int at, int count) {
        for (int i = 0; i < count; i++) to[at + i] = from[start + i] * 3 + i;
    }

    static void storeFirst(int[] a, int at, int[] b, int[] c, int count) {
        for (int i = 0; i < count; i++) {
            a[i + at] = i;
            c[i] = b[i + 2] - 1;
        }
    }

    static void prefix(int[] a, int count) {
        for (int i = 1; i < count; i++) a[i] += a[i - 1];
    }

    static void ints(int[] a, int[] b, int by, int count) {
        for (int i = 0; i < count; i++) {
            a[i] = Math.max(Math.abs(a[i] << by ^ b[i] >> by), -(b[i] >>> by | Math.min(a[i], by)));
        }
    }

    static long reductions(int[] a, int count) {
        int sum = 7, min = 5, max = -5, xor = 1, or = 2, and = -2;
        for (int i = 0; i < count; i++) {
            sum = sum + a[i] + i;
            min = Math.min(min, a[i]);
            max = Math.max(max, a[i]);
            xor ^= a[i];
            or |= a[i] & 0x1010;
            and &= a[i] | ~0x101;
        }
        return Arrays.hashCode(new int[] {sum, min, max, xor, or, and});
    }

    static int sumIsUsed(int[] a, int[] sums, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sums[i] = sum += a[i];
        return sum;
    }

    static int widened(byte[] b, char[] c, short[] s, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += b[i] * c[i] + (b[i] & 0xff) - s[i];
        return sum;
    }

    static void bytes(byte[] a, byte[] b, int key, int count) {
        for (int i = 0; i < count; i++) a[i] = (byte) ((a[i] ^ key) + b[i] - i);
    }

    static void byteShifts(byte[] a, int count) {
        for (int i = 0; i < count; i++) a[i] = (byte) (a[i] >>> 3 ^ a[i] << 9);
    }

    static void chars(char[] c, byte[] b, short[] s, int count) {
        for (int i = 0; i < count; i++) c[i] = (char) (c[i] * s[i] + b[i]);
    }

    static long longs(long[] a, long[] b, int by, int count) {
        long sum = 1;
        for (int i = 0; i < count; i++) sum += a[i] = (a[i] << by) - (b[i] >>> by);
        return sum;
    }

    static void floats(float[] f, int[] a, int count) {
        for (int i = 0; i < count; i++) {
            a[i] += (int) f[i];
            f[i] = Math.min(-f[i], 0f) / (float) a[i] + Math.abs(f[i]);
        }
    }

    static double doubles(double[] d, double[] e, double scale, int count) {
        for (int i = 0; i < count; i++) d[i] = Math.max(Math.sqrt(d[i]) * scale, e[i] - d[i]);
        double sum = 0;
        for (int i = 0; i < count; i++) sum += e[i];
        return sum;
    }

    // Not compiled, so that the loops are compiled by themselves.
    static long round(int count) {
        Random random = new Random(count);
        int size = count + 12, by = random.nextInt(80) - 8;
        int[] a = new int[size], b = new int[size];
        long[] l = new long[size], m = new long[size];
        double[] d = new double[size], e = new double[size];
        float[] f = new float[size];
        byte[] x = new byte[size], y = new byte[size];
        char[] c = new char[size];
        short[] s = new short[size];
        float[] edges = {Float.NaN, -0f, 0f, 1e30f, -1e30f, Float.POSITIVE_INFINITY, 2.5f};
        for (int i = 0; i < size; i++) {
            l[i] = random.nextLong();
            m[i] = l[i] * 77;
            a[i] = i % 11 == 0 ? Integer.MIN_VALUE : (int) l[i];
            b[i] = (int) (l[i] >> 32);
            f[i] = i % 3 == 0 ? edges[i % edges.length] : b[i] / 7f;
            d[i] = f[i];
            e[i] = a[i] / 3.0;
            x[i] = (byte) a[i];
            y[i] = (byte) b[i];
            c[i] = (char) m[i];
            s[i] = (short) (m[i] >> 16);
        }
        long hash = reductions(a, count) + widened(x, c, s, count) + longs(l, m, by, count);
        for (int at = 0; at < 11; at++) {
            shifted(a, 5, a, at, count);
            storeFirst(b, at, at % 2 == 0 ? b : a, a, count);
            hash = hash * 31 + Arrays.hashCode(a);
            shifted(b, at, a, 3, count);
        }
        prefix(b, count);
        ints(a, b, by, count);
        hash += sumIsUsed(a, b, count) + Double.hashCode(doubles(d, e, by, count));
        bytes(x, y, by, count);
        byteShifts(y, count);
        chars(c, y, s, count);
        floats(f, a, count);
        Arrays.fill(s, 1, count + 1, (short) -by);
        return hash + Arrays.deepHashCode(all(a, b, l, d, f, x, y, c, s));
    }

        static int extremes(float[] from, float other) {
        float[] least = new float[from.length], greatest = new float[from.length];
        for (int i = 0; i < from.length; i++) {
            least[i] = Math.min(from[i], other);
            greatest[i] = Math.max(other, from[i]);
        }
        int hash = 0;
        for (int i = 0; i < from.length; i++) {
            hash = hash * 31 + Float.floatToRawIntBits(least[i]) + 7 * Float.floatToRawIntBits(greatest[i]);
        }
        return hash;
    }

    public static void main(String[] args) {
        float[] someNaNs = new float[100];
        Arrays.fill(someNaNs, 20, 70, Float.intBitsToFloat(0x7fc00123));
        hot("a NaN keeps its bits", () -> extremes(someNaNs, -15280.5f));

        for (int count : new int[] {0, 1, 3, 4, 5, 15, 16, 17, 63, 64, 65, 127, 700, 4099}) {
            hot("length " + count, () -> round(count));
        }
        hot("past the end", () -> {
            int[] to = new int[70];
            try {
                shifted(new int[90], 0, to, 0, 90);
            } catch (ArrayIndexOutOfBoundsException e) {
                return Arrays.hashCode(to);
            }
            return "no exception";
        });
        heat(60);
    }
}
