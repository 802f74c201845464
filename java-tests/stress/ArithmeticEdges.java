// args: 1
// jdk: 11
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongSupplier;

/** Where Java and the hardware disagree: every pair of edge values gives the same bits hot as cold. */
public class ArithmeticEdges {
    private static final long[] INTEGERS = {
        0, 1, -1, 2, -2, 7, -7, 31, 32, 33, 63, 64, 65, -32, 0x80, 0x8000, 0xffff_ffffL, (1 << 24) + 1, (1L << 53) + 1,
        Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, Long.MAX_VALUE, 0x4000_0040_0000_0001L,
    };
    private static final double[] REALS = {
        0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, -3.5, 0.1, 0.49999999999999994, 0x1p31, -0x1p31 - 1, 0x1p63, -0x1p64, 1e40,
        Float.MIN_VALUE, Float.MAX_VALUE, Double.MIN_VALUE, Double.MIN_NORMAL, Double.NaN,
        Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY,
    };

    interface IntegerCase {
        long apply(long a, long b, int i, int j);
    }

    interface RealCase {
        long apply(double a, double b, float f, float g);
    }

    static long mix(long hash, long value) {
        return Long.rotateLeft(hash ^ value, 23) * 0x9e37_79b9_7f4a_7c15L + 1;
    }

    static long fold(long... values) {
        long hash = 0;
        for (long value : values) {
            hash = mix(hash, value);
        }
        return hash;
    }

    static long bits(double value) { return Double.doubleToLongBits(value); }

    static long flag(boolean value) { return value ? 1 : 0; }

    static LongSupplier integers(IntegerCase operation) {
        return () -> {
            long hash = 0;
            for (long a : INTEGERS) {
                for (long b : INTEGERS) {
                    hash = mix(hash, operation.apply(a, b, (int) a, (int) b));
                }
            }
            return hash;
        };
    }

    static LongSupplier reals(RealCase operation) {
        return () -> {
            long hash = 0;
            for (double a : REALS) {
                for (double b : REALS) {
                    hash = mix(hash, operation.apply(a, b, (float) a, (float) b));
                }
            }
            return hash;
        };
    }

    static long divide(long a, long b, int i, int j) {
        try {
            return fold(a / b, a % b, i / j, i % j, Math.floorDiv(i, j), Math.floorMod(a, b));
        } catch (ArithmeticException e) {
            return b;
        }
    }

    /** Counts up to the very top of the int range, where loop optimisations can overflow. */
    static long countToLimit(int step) {
        long sum = 0;
        for (int n = Integer.MAX_VALUE - 40; n > 0; n += step) {
            sum += n;
        }
        return sum;
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        Map<String, LongSupplier> cases = new LinkedHashMap<>();
        cases.put("division", integers(ArithmeticEdges::divide));
        cases.put("division by constants", integers((a, b, i, j) -> fold(i / -1, i % -1, i / 8, i % 8, i / 7, i % -7,
                i / Integer.MIN_VALUE, a / -1, a % -1, a / 8, a % 8, a / 7, a / Long.MIN_VALUE)));
        cases.put("shifts", integers((a, b, i, j) ->
                fold(i << j, i >> j, i >>> j, a << j, a >> j, a >>> j, i << 32, i >>> -1, a << 64, a >> 65)));
        cases.put("overflow", integers((a, b, i, j) -> fold(i * j, a * b, -i, Math.abs(i), Math.abs(a), i * 2 / 2,
                flag(i + 1 > i), flag(i - j < 0), Math.multiplyHigh(a, b), countToLimit(1 + (j & 7)))));
        cases.put("bit counts", integers((a, b, i, j) -> fold(Integer.numberOfLeadingZeros(i), Long.bitCount(a),
                Long.numberOfTrailingZeros(a), Integer.rotateLeft(i, j), Long.compareUnsigned(a, b))));
        cases.put("from integers", integers((a, b, i, j) ->
                fold((byte) i, (short) i, (char) i, bits((float) i), bits((float) a), bits((double) a))));
        cases.put("to integers", reals((a, b, f, g) ->
                fold((int) a, (long) a, (int) f, (long) f, (byte) a, (char) f, Math.round(a), Math.round(f))));
        cases.put("comparison", reals((a, b, f, g) -> fold(flag(a < b), flag(!(a >= b)), flag(a == b), flag(a != a),
                flag(f > g), flag(!(f <= g)), Double.compare(a, b), bits(Math.min(a, b)), bits(Math.max(f, g)))));
        cases.put("remainder", reals((a, b, f, g) -> fold(bits(a % b), bits(f % g), bits(a % 2))));
        cases.put("false identities", reals((a, b, f, g) -> fold(bits(a + 0.0), bits(0.0 - a), bits(-a), bits(a * 0),
                bits(a - a), bits(a / 10), bits(a + b - b), bits(a * b + 0.1), bits(f * g + f), bits(f / g))));
        cases.put("rounding", reals((a, b, f, g) -> fold(bits(Math.floor(a)), bits(Math.ceil(a)), bits(Math.rint(a)),
                bits(Math.sqrt(a)), bits(Math.abs(f)), bits(Math.signum(a)))));
        cases.forEach((name, table) -> {
            long cold = table.getAsLong();
            for (int pass = 0; pass < 30 * scale; pass++) {
                if (table.getAsLong() != cold) {
                    throw new AssertionError(name + " changed on pass " + pass);
                }
            }
            System.out.println(name + ": " + Long.toHexString(cold));
        });
        System.out.println("ok");
    }
}
