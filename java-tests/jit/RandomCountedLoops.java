// vm-options: -Xbatch -XX:CompileThreshold=100
// generator: true
// args: 0 200
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.Random;
import sun.misc.Unsafe;
import support.Element;
import support.Generator;

/**
 * Generates loops with invariant tests, first iterations that differ, all strides, and counters near the limits of their
 * types. They reach the same memory through arrays, fields, buffers, var handles and Unsafe.
 */
public class RandomCountedLoops extends Generator {
    public static class Cell {
        int value = 3;
        long wide;

        int weight() { return value; }
    }

    public static final class Twice extends Cell {
        @Override int weight() { return 2 * value; }
    }

    public abstract static class Base implements Program {
        static final int LENGTH = 100;
        static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
        static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
        static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);
        static final Unsafe U;
        static final long VALUE, ADDRESS, START = Unsafe.ARRAY_INT_BASE_OFFSET;
        private static final long[] LIMITS = {0, Short.MAX_VALUE, Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 32, Long.MAX_VALUE};
        private static final double[] REALS = (double[]) Element.DOUBLE.values(LENGTH, true);

        static {
            try {
                Field field = Unsafe.class.getDeclaredField("theUnsafe");
                field.setAccessible(true);
                U = (Unsafe) field.get(null);
                VALUE = U.objectFieldOffset(Cell.class.getDeclaredField("value"));
                ADDRESS = U.objectFieldOffset(Buffer.class.getDeclaredField("address"));
            } catch (ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        }

        final int[] ints = (int[]) Element.INT.values(LENGTH, true);
        final long[] longs = (long[]) Element.LONG.values(LENGTH, true);
        final byte[] bytes = (byte[]) Element.BYTE.values(4 * LENGTH, true);
        final double[] reals = REALS;
        final Cell cell = new Cell();
        /** These may be other names for those above. */
        int[] others;
        Cell other;
        ByteBuffer buffer;
        IntBuffer view;
        Object holder;
        long place;
        /** Null at times. */
        Cell optional;
        long bias, limit;

        /** Counts from one value to the other, or back. The counter less {@code origin} is an index. */
        abstract long run(long from, long to, long origin, int key, int flags);

        /** Whether {@link #run} ends soon: its counter may wrap, or never meet its limit. */
        abstract boolean ends(long from, long to, long origin, int key);

        @Override
        public String exercise(Random inputs) {
            boolean direct = inputs.nextBoolean();
            int flags = inputs.nextBoolean() ? 0 : 3;
            arrange(inputs, direct, false);
            String digests = digest(inputs, 130, flags, false) + " " + digest(inputs, 100, 15, false);
            arrange(inputs, direct, true);
            digests += " " + digest(inputs, 100, 15, false) + " " + digest(inputs, 250, 15, true);
            arrange(inputs, !direct, true);
            return digests + " " + digest(inputs, 60, 15, true);
        }

        private void arrange(Random inputs, boolean direct, boolean aliased) {
            others = aliased ? ints : ints.clone();
            other = aliased ? cell : new Cell();
            buffer = direct ? ByteBuffer.allocateDirect(bytes.length).put(0, bytes) : ByteBuffer.wrap(aliased ? bytes : bytes.clone());
            buffer.order(inputs.nextInt(4) == 0 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
            view = direct || inputs.nextInt(3) == 0 ? buffer.asIntBuffer() : IntBuffer.wrap(others);
            holder = new Object[] {other, others, bytes, direct ? null : longs}[inputs.nextInt(4)];
            place = holder == null ? U.getLong(buffer, ADDRESS) + 40 : holder == other ? VALUE : START + 40;
        }

        private long digest(Random inputs, int calls, int flags, boolean wild) {
            long digest = 0;
            for (int call = 0; call < calls; call++) {
                long origin = wild && call % 3 == 0 ? nearLimit(inputs) : 0;
                long from = origin + 4 + inputs.nextInt(8), to = from + inputs.nextInt(30);
                optional = cell;
                bias = 0;
                limit = LENGTH;
                switch (wild ? inputs.nextInt(12) : -1) {
                    case 0 -> from -= 12;
                    case 1 -> to += LENGTH - 25;
                    case 2 -> to = from - inputs.nextInt(3);
                    case 3, 4 -> to = LIMITS[inputs.nextInt(LIMITS.length)] - inputs.nextInt(3);
                    case 5 -> from = -nearLimit(inputs);
                    case 6 -> optional = call % 2 == 0 ? null : new Twice();
                    case 7, 8 -> {
                        bias = nearLimit(inputs) - origin;
                        limit = call % 2 == 0 ? Long.MAX_VALUE : bias + to;
                    }
                    case 9 -> limit = nearLimit(inputs);
                    case 10 -> {
                        to = LIMITS[inputs.nextInt(LIMITS.length)] + inputs.nextInt(3) - 1;
                        from = (origin = to - 30) + 4;
                    }
                    default -> {}
                }
                int key = wild ? inputs.nextInt() >> inputs.nextInt(32) : 1 + inputs.nextInt(100);
                try {
                    if (ends(from, to, origin, key)) digest = mix(digest, run(from, to, origin, key, inputs.nextInt() & flags));
                } catch (ArithmeticException | IndexOutOfBoundsException | NullPointerException | ClassCastException e) {
                    digest = mix(digest, e.getClass().getName().hashCode());
                }
                digest = mix(mix(digest, cell.value + cell.wide), other.value + ints[call % LENGTH]);
            }
            byte[] buffered = new byte[bytes.length];
            buffer.get(0, buffered);
            return mix(digest, Arrays.deepHashCode(new Object[] {ints, others, longs, bytes, buffered}));
        }

        private static long nearLimit(Random inputs) {
            return LIMITS[inputs.nextInt(LIMITS.length)] - inputs.nextInt(45);
        }
    }

    public static void main(String[] args) throws Exception {
        new RandomCountedLoops().run(args);
    }

    @Override
    protected String source(String name, int seed) {
        String type = oneOf("int", "int", "int", "int", "long", "long", "long", oneOf("short", "char", "int"));
        boolean onlyCounts = seed % 5 == 0;
        String loop = expand(loop(type, onlyCounts));
        indices();
        values();
        statements(onlyCounts);
        String counted = loop.replace("BODY", "#statement\n".repeat(1 + random.nextInt(3)));
        String whole = oneOf("%s", "%s", "%s", "for (int outer = 0; outer < 2; outer++) {\n%s\nflags += outer + 1;\n}",
                "try {\n%s\n} catch (RuntimeException e) {\nsum += e.getClass().getName().length();\n}").formatted(counted);
        return expand("""
                import java.nio.*;
                import java.util.*;

                public class %1$s extends RandomCountedLoops.Base {
                boolean ends(long from, long to, long origin, int key) {
                %2$s
                %3$s
                return true;
                }

                long run(long from, long to, long origin, int key, int flags) {
                %2$s
                %5$s
                long sum = key;
                int small = 1, previous = -1;
                boolean first = true;
                Object object = optional;
                %4$s
                return ((sum * 31 + small) * 31 + previous) * 31 + count + i;
                }
                }
                """.formatted(name, "%1$s low = (%1$s) from, high = (%1$s) to, zero = (%1$s) origin, i = 0;\nint count = 0, step = 1 + (key & 3);".formatted(type),
                loop.replace("BODY", "if (++count > 300) return false;"), whole,
                oneOf("", "int[] ints = this.ints, others = this.others; ByteBuffer buffer = this.buffer; long bias = this.bias, limit = this.limit;")));
    }

    private String loop(String type, boolean onlyCounts) {
        String huge = type.equals("long") ? oneOf("(1L << 58) + 1", "1L << 31", "0x300_0001") : oneOf("1 << 26", "0x300_0001");
        String stride = onlyCounts && random.nextBoolean() ? huge : oneOf("1", "1", "1", "2", "3", "4", "7", "step");
        rule("up", "i < high", "i < high", "i <= high", "high > i", "i + 2 < high", "i < high - 1", "i < to", stride.equals("1") ? "i != high" : "i < high",
                "Long.compareUnsigned(i, high) < 0");
        rule("down", "i > low", "i >= low", "i >= low", "i - 1 > low", "i >= from", stride.equals("1") ? "i != low" : "low < i");
        return oneOf("for (i = low; #up; i += STRIDE) {\nBODY}", "for (i = low; #up; i += STRIDE) {\nBODY}", "for (i = high; #down; i -= STRIDE) {\nBODY}",
                oneOf("i = low;\ndo {\nBODY i += STRIDE;\n} while (#up);", "i = high;\nwhile (i-- > low) {\nBODY}", "for (i = 4; #up; i += STRIDE) {\nBODY}",
                        "i = low;\nwhile (true) {\nBODY if (!(#up)) break;\ni += STRIDE;\n}")).replace("STRIDE", stride);
    }

    private void indices() {
        rule("offset", oneOf("i", "(i - zero)", "(i - zero)", "(i - origin)"));
        rule("linear", "#offset", "#offset", "#offset + #4", "#offset - #4");
        rule("linear", some("2 * #offset", "#offset * 2L + 1", "60 - #offset", "#offset + (key & 7)", "(#offset << 1)", "#offset + (long) step", "10", "(key & 63)"));
        rule("index", "(int) (#linear)");
        rule("index", some("#checked", "Math.toIntExact(#linear)", "10", "(small & 63)"));
        rule("checked", "(int) Objects.checkIndex(#linear, (long) LENGTH)", "Objects.checkIndex((int) (#linear), LENGTH)");
        rule("check", "Objects.checkIndex(i + bias, limit)", "Objects.checkIndex((int) i + (int) bias, (int) limit)", "Objects.checkIndex(i * 2L + bias, limit)",
                "Objects.checkIndex(bias + 90 - i, limit)", "Objects.checkFromIndexSize(i + bias, 4, limit)", "Objects.checkIndex((long) i, to)",
                "Objects.checkIndex(i * (1L << 57), Long.MAX_VALUE)", "Objects.checkIndex((long) ((int) i + key), Long.MAX_VALUE)",
                "Objects.checkFromToIndex(i + bias, i + bias + 2, limit)");
    }

    private void values() {
        rule("invariant", "(flags & 1 << #4) != 0", "(flags & 1 << #4) == 0", "key > 50", "optional != null", "object instanceof RandomCountedLoops.Twice",
                "cell.value > 0", "ints == others");
        rule("test", "#invariant", "#invariant");
        rule("test", some("first", "i == low", "i > low", "previous < 0", "(i & 1) == 0", "#offset < 20", "#load > key", "Integer.compareUnsigned(#load, key) < 0",
                "Long.compareUnsigned(i + bias, limit) < 0", "i + bias >= 0 && i + bias < limit", "#load + Integer.MIN_VALUE < key + Integer.MIN_VALUE"));
        rule("load", "ints[#index]");
        rule("load", some("others[#index]", "ints[10]", "bytes[40]", "bytes[#index]", "(int) longs[#index]", "(int) longs[5]", "cell.value", "other.value", "optional.weight()",
                "((RandomCountedLoops.Cell) object).value", "buffer.get(#index)", "buffer.getInt(4 * #index)", "buffer.getInt(40)", "buffer.getShort(#index)",
                "view.get(#index)", "view.get(10)", "(int) INTS.get(bytes, #index)", "(int) INTS.get(bytes, 40)", "(int) (long) LONGS.get(bytes, #index)",
                "(int) ELEMENT.getAcquire(others, #index)", "U.getInt(holder, place)", "U.getInt(other, VALUE)", "U.getInt(bytes, START + 4L * #checked)",
                "U.getByte(ints, START + #checked)", "U.getInt(longs, START + 4L * #checked)"));
        rule("int", "#load", "#load", "#load", "key", "(int) i", "small", "previous");
        nested("int", 2, 40, "(#int + #int)", "(#int ^ #int)");
        nested("int", 2, 40, some("(#int * #int)", "(#test ? #int : #int)", "(#int / key)", "(1000 / key)", "Math.addExact((int) i, key)", "Math.addExact(#int >> 1, key)",
                "Math.subtractExact(key, #int >> 1)", "Math.multiplyExact((short) #int, key)", "Math.incrementExact((int) i)", "Math.negateExact(#int)",
                "Math.decrementExact((int) i)", "Math.absExact(#int)", "Math.round((float) reals[#index])", "Math.round(#int / 4f)",
                "Integer.divideUnsigned(#int, key)", "Integer.remainderUnsigned(#int, 7)", "Integer.compareUnsigned(#int, #int)",
                "Math.floorMod(#int, key)", "Math.floorDiv(#int, 5)"));
        rule("long", "#int", "#int", "#int", "i");
        rule("long", some("#check", "#check", "Math.round(reals[#index])", "(long) Math.floor(reals[#index])", "(long) Math.rint(reals[#index])",
                "Math.addExact(i, bias)", "Math.subtractExact(bias, i)", "Math.multiplyExact((long) i, key)", "Math.multiplyExact(longs[#index] >> 8, (long) key)",
                "Math.negateExact(longs[#index])", "Math.multiplyHigh(longs[#index], sum)", "Integer.toUnsignedLong(#int)", "Long.divideUnsigned(longs[#index], key)",
                "Long.remainderUnsigned(sum, longs[#index] | 1)", "Long.divideUnsigned(sum, 10)", "Long.compareUnsigned(sum, i)"));
    }

    private void statements(boolean onlyCounts) {
        if (onlyCounts) {
            rule("statement", "count++;", "count++;", "count -= 3;", "sum += key;", "sum += i;", "small += (int) i * key;", "sum += 0x1234_5678_9abcL;",
                    "previous = (int) i;", "small = (byte) (small + 5);", "sum += count++;", "sum++;", "", "cell.value++;", "if (#invariant) count += step;");
            return;
        }
        rule("store", "ints[#index] = #int;");
        rule("store", some("others[#index] += #int;", "bytes[#index + 30] = (byte) #int;", "longs[#index] = #long;", "cell.value += #int;", "other.value = #int;",
                "other.wide += #long;", "buffer.put(#index + 30, (byte) #int);", "buffer.putInt(4 * #index, #int);", "buffer.putLong(#index + 20, #long);",
                "view.put(#index, #int);", "INTS.set(bytes, 4 * #index, #int);", "LONGS.set(bytes, #index + 20, (long) #long);", "ELEMENT.setRelease(others, #index, (int) #int);",
                "U.putInt(holder, place, #int);", "U.putInt(other, VALUE, #int);", "U.getAndAddInt(holder, place, #int);", "U.putByte(ints, START + 30 + #checked, (byte) #int);",
                "U.putInt(bytes, START + 4L * #checked, #int);", "U.putInt(longs, START + 4L * #checked, #int);"));
        rule("statement", "sum = sum * 31 + #long;", "sum += #long;", "#store", "#store\nsum = sum * 31 + #load;");
        rule("statement", some("small += #int;", "previous = #int;", "count++;", "sum += #check;", "if (first) { first = false; small = #int; }",
                "if (#test) break;", "if ((#int & 63) == 1) return sum + i;", "if (#invariant) object = other;",
                "for (int j@ = 0; j@ < (#offset & 3); j@++) sum += ints[j@ + #index];"));
        nested("statement", 2, 35, "if (#test) {\n#statement\n}", "if (#test) {\n#statement\n} else {\n#statement\n}",
                oneOf("switch (flags & 3) {\ncase 0 -> { #store }\ncase 1 -> sum ^= #long;\ndefault -> count++;\n}",
                        "try {\n#statement\n} catch (ArithmeticException | IndexOutOfBoundsException e@) {\ncount += 100;\n}"));
    }
}
