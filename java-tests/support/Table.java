package support;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongBinaryOperator;
import java.util.function.LongFunction;
import java.util.function.LongUnaryOperator;

/** Prints operations over all edge values of their operands, then checks that hot code gives the same bits. */
public final class Table {
    private static final int CALLS = 12_000;
    private static final List<Table> TABLES = new ArrayList<>();

    /** The edge values of a type as bits, and how to print bits of that type. */
    public static final class Type {
        private final long[] edges;
        private final LongFunction<String> format;

        public Type(long[] edges, LongFunction<String> format) {
            this.edges = edges;
            this.format = format;
        }

        public long[] edges() {
            return edges;
        }
    }

    public static final Type INT = new Type(new long[] {
        0, 1, -1, 2, -2, 3, 7, -7, 31, 32, 33, -32, 127, 128, -129, 255, 0x7fff, 0x8000, 0xffff, 0x10000, (1 << 24) + 1,
        0x5a5a_a5a5, Integer.MAX_VALUE, Integer.MIN_VALUE, Integer.MIN_VALUE + 1,
    }, Long::toString);

    public static final Type LONG = new Type(new long[] {
        0, 1, -1, 2, -2, 7, -7, 31, 32, 63, 64, 65, Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 31, 0xffff_ffffL,
        1L << 32, (1L << 53) + 1, 0x4000_0040_0000_0001L, 0xa5a5_5a5a_1234_8765L, Long.MAX_VALUE, Long.MIN_VALUE,
        Long.MIN_VALUE + 1,
    }, Long::toString);

    public static final Type FLOAT = new Type(new long[] {
        bits(0f), bits(-0f), bits(1f), bits(-1f), bits(0.5f), bits(-0.5f), bits(0.1f), bits(2.5f), bits(-3.5f),
        bits(0.49999997f), bits(0x1p24f), bits(0x1.fffffep30f), bits(0x1p31f), bits(-0x1p31f), bits(0x1p63f),
        bits(-0x1p64f), bits(Float.MIN_VALUE), bits(Float.MIN_NORMAL), bits(Float.MAX_VALUE), bits(Float.NaN),
        bits(Float.POSITIVE_INFINITY), bits(Float.NEGATIVE_INFINITY),
    }, bits -> Float.toHexString(f(bits)));

    public static final Type DOUBLE = new Type(new long[] {
        bits(0d), bits(-0d), bits(1d), bits(-1d), bits(0.5), bits(-0.5), bits(0.1), bits(2.5), bits(-3.5),
        bits(0.49999999999999994), bits(0x1p31 - 0.5), bits(0x1p31), bits(-0x1p31 - 1), bits(0x1p53), bits(0x1p63),
        bits(-0x1p64), bits(1e40), bits(0x1p-150), bits(Double.MIN_VALUE), bits(Double.MIN_NORMAL),
        bits(Double.MAX_VALUE), bits(Double.NaN), bits(Double.POSITIVE_INFINITY), bits(Double.NEGATIVE_INFINITY),
    }, bits -> Double.toHexString(d(bits)));

    /** Stands in the table for an {@link ArithmeticException}. */
    private static final long THROWS = 0x7ff4_dead_dead_beefL;

    private static final Type NOTHING = new Type(new long[] {0}, bits -> "x");

    private final String name;
    private final Type left;
    private final Type right;
    private final Type result;
    private final LongBinaryOperator operation;
    private final long[][] cold;

    private Table(String name, Type left, Type right, Type result, LongBinaryOperator operation) {
        this.name = name;
        this.left = left;
        this.right = right;
        this.result = result;
        this.operation = operation;
        this.cold = new long[left.edges.length][right.edges.length];
    }

    /** Prints a line for each left operand, with a result for each right one in the order of its edge values. */
    public static void binary(String name, Type left, Type right, Type result, LongBinaryOperator operation) {
        Table table = new Table(name, left, right, result, operation);
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < left.edges.length; i++) {
            text.append(name).append(' ').append(left.format.apply(left.edges[i])).append(':');
            for (int j = 0; j < right.edges.length; j++) {
                table.cold[i][j] = table.apply(left.edges[i], right.edges[j]);
                text.append(' ').append(table.cold[i][j] == THROWS ? "throws" : table.raw(table.cold[i][j]));
            }
            text.append('\n');
        }
        System.out.print(text);
        TABLES.add(table);
    }

    public static void binary(String name, Type type, LongBinaryOperator operation) {
        binary(name, type, type, type, operation);
    }

    public static void unary(String name, Type operand, Type result, LongUnaryOperator operation) {
        binary(name, NOTHING, operand, result, (unused, value) -> operation.applyAsLong(value));
    }

    public static void heat() {
        TABLES.removeIf(table -> !table.holds(CALLS));
        Check.letCompilerFinish();
        TABLES.removeIf(table -> !table.holds(1));
        System.out.println(TABLES.size() + " tables are the same hot as cold");
        TABLES.clear();
    }

    private boolean holds(int calls) {
        for (int made = 0; made < calls; made += left.edges.length * right.edges.length) {
            for (int i = 0; i < cold.length; i++) {
                long[] row = cold[i];
                long[] rights = right.edges;
                long a = left.edges[i];
                for (int j = 0; j < row.length; j++) {
                    // Throwing is slow, so those cells are only visited in the first pass.
                    long hot = row[j] == THROWS && made > 0 ? THROWS : apply(a, rights[j]);
                    if (hot != row[j]) {
                        System.out.println(name + " CHANGED for " + left.format.apply(a) + ", "
                                + right.format.apply(rights[j]) + ": " + result.format.apply(hot) + " instead of "
                                + result.format.apply(row[j]));
                        return false;
                    }
                }
            }
        }
        return true;
    }

    private long apply(long a, long b) {
        try {
            return operation.applyAsLong(a, b);
        } catch (ArithmeticException e) {
            return THROWS;
        }
    }

    /** Floating-point results are printed as their bits, which is much cheaper than formatting them. */
    private String raw(long bits) {
        return result == FLOAT ? Integer.toHexString((int) bits) : result == DOUBLE ? Long.toHexString(bits) : "" + bits;
    }

    public static long bits(float value) {
        return Float.floatToIntBits(value);
    }

    public static long bits(double value) {
        return Double.doubleToLongBits(value);
    }

    public static float f(long bits) {
        return Float.intBitsToFloat((int) bits);
    }

    public static double d(long bits) {
        return Double.longBitsToDouble(bits);
    }
}
