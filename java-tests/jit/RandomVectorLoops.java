// vm-options: -Xbatch -XX:CompileThreshold=100
// generator: true
// args: 0 210
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Locale;
import java.util.Random;
import support.Element;
import support.Generator;

/**
 * Generates loops for the vectoriser, over arrays, buffers and segments of every element type. Each runs on every length
 * up to 300, and with its source and destination at every small distance in the same memory.
 */
public class RandomVectorLoops extends Generator {
    private static final int SHORT = 400, LONG = 9000;

    public abstract static class Base implements Program {
        /** By element type: ordinary values, and those with edge cases. */
        private static final Object[][] VALUES = new Object[Element.values().length][];

        static {
            for (Element element : Element.values()) {
                VALUES[element.ordinal()] = new Object[] {element.values(1000, false), element.values(1000, true)};
            }
        }

        private final Element stored, mixedIn;
        private final boolean inBytes, direct, isSlow;

        Base(Element stored, Element mixedIn, boolean inBytes, boolean direct, boolean isSlow) {
            this.stored = stored;
            this.mixedIn = mixedIn;
            this.inBytes = inBytes;
            this.direct = direct;
            this.isSlow = isSlow;
        }

        /** Takes arrays, or byte buffers if the program is {@code inBytes}. The last has the type that is mixed in. */
        abstract void bind(Object to, Object from, Object mixed);

        abstract long run(int p, int q, int n, int key);

        /** An array, and perhaps a buffer that stands in for it. */
        private final class Memory {
            final Element element;
            final Object array;
            final ByteBuffer bytes;

            Memory(Element element, int length) {
                this.element = element;
                array = Array.newInstance(element.type, length);
                int size = length * element.size;
                bytes = inBytes ? (direct ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size)).order(ByteOrder.nativeOrder()) : null;
            }

            Object exposed() {
                return inBytes ? bytes : array;
            }

            void fill(Random inputs, boolean edges) {
                for (int at = 0; at < Array.getLength(array); at += 200) {
                    System.arraycopy(VALUES[element.ordinal()][edges ? 1 : 0], inputs.nextInt(800), array, at, 200);
                }
                if (!inBytes) return;
                switch (element) {
                    case BYTE -> bytes.put(0, (byte[]) array);
                    case SHORT -> bytes.asShortBuffer().put((short[]) array);
                    case CHAR -> bytes.asCharBuffer().put((char[]) array);
                    case INT -> bytes.asIntBuffer().put((int[]) array);
                    case LONG -> bytes.asLongBuffer().put((long[]) array);
                    case FLOAT -> bytes.asFloatBuffer().put((float[]) array);
                    case DOUBLE -> bytes.asDoubleBuffer().put((double[]) array);
                }
            }

            /** All NaNs count as one, as their bits are not specified. */
            long digest() {
                if (inBytes && !element.isReal()) return bytes.hashCode();
                if (inBytes && element == Element.FLOAT) bytes.asFloatBuffer().get((float[]) array);
                if (inBytes && element == Element.DOUBLE) bytes.asDoubleBuffer().get((double[]) array);
                return Arrays.deepHashCode(new Object[] {array});
            }
        }

        private Memory to, from, mixed;

        @Override
        public String exercise(Random inputs) {
            // Buffers and segments are slow in an interpreter, so they get a sample of the lengths and distances.
            int step = isSlow ? 7 : 1;
            long trained = 0, lengths = 0, overlaps = 0, beyond = 0;
            allocate(SHORT, inputs.nextInt(4) == 0);
            for (int i = 0; i < 16; i++) trained = mix(trained, call(inputs, 8, 8, 200 + i));
            for (int n = inputs.nextInt(step); n <= 300; n += step) lengths = mix(lengths, call(inputs, 4 + inputs.nextInt(64), 4 + inputs.nextInt(64), n));
            allocate(SHORT, true);
            for (int distance = -66; distance <= 66; distance += Math.abs(distance) < 10 ? 1 : step) {
                overlaps = mix(overlaps, call(inputs, 80 + distance, 80, 100 + inputs.nextInt(80)));
            }
            allocate(isSlow ? SHORT : LONG, false);
            long many = call(inputs, 5, 6, (isSlow ? SHORT : LONG) - 11);
            allocate(SHORT, false);
            for (int n = -1; n < 130; n += 13) {
                beyond = mix(beyond, call(inputs, SHORT - n, SHORT - n, n));
                beyond = mix(beyond, call(inputs, SHORT - 70, SHORT - 80 + inputs.nextInt(20), n));
            }
            beyond = mix(beyond, call(inputs, -1, 8, 90));
            return stored + " " + mixedIn + " " + trained + " " + lengths + " " + overlaps + " " + many + " " + beyond;
        }

        private void allocate(int length, boolean shared) {
            to = new Memory(stored, length);
            from = shared ? to : new Memory(stored, length);
            mixed = new Memory(mixedIn, length);
            bind(to.exposed(), from.exposed(), mixed.exposed());
        }

        private long call(Random inputs, int p, int q, int n) {
            boolean edges = inputs.nextBoolean();
            to.fill(inputs, edges);
            from.fill(inputs, edges);
            mixed.fill(inputs, edges);
            long result;
            try {
                result = run(p, q, n, inputs.nextInt() >> (inputs.nextBoolean() ? 25 : 0));
            } catch (IndexOutOfBoundsException e) {
                result = -1;
            }
            return mix(result, to.digest());
        }
    }

    private enum Storage { ARRAY, WRAPPED, VIEW, BUFFER, HANDLE, SEGMENT }

    private Storage storage;

    public static void main(String[] args) throws Exception {
        new RandomVectorLoops().run(args);
    }

    @Override
    protected String source(String name, int seed) {
        Element stored = Element.values()[seed % 7], mixed = random.nextInt(5) < 2 ? Element.values()[random.nextInt(7)] : stored;
        storage = random.nextInt(4) != 0 ? Storage.ARRAY : Storage.values()[1 + random.nextInt(Runtime.version().feature() >= 22 ? 5 : 4)];
        boolean inBytes = storage.compareTo(Storage.VIEW) >= 0, direct = storage != Storage.HANDLE && random.nextBoolean();
        String type = arithmetic(stored), sum = random.nextInt(4) == 0 ? arithmetic(mixed) : oneOf(type, type, type, stored.isReal() ? type : "long");

        // The counter is an index itself, or is added to the offsets.
        boolean absolute = random.nextInt(4) == 0;
        String at = absolute ? "i" : "p + i", other = absolute ? "i" : "q + i";
        String counter = storage == Storage.SEGMENT && random.nextBoolean() ? "long" : "int";
        String loop = absolute ? "for (%s i = p; i < p + n; i++)" : oneOf("for (%s i = 0; i < n; i++)", "for (%s i = 0; i < n; i++)", "for (%s i = 0; i < n; i++)",
                oneOf("for (%s i = n - 1; i >= 0; i--)", "for (%s i = 1; i <= n - 1; i++)", "for (%s i = 0; i < n; i += 2)"));
        rule("load", load(stored, "from", other), load(stored, "from", other), load(stored, "to", at), load(mixed, "mixed", other), load(mixed, "mixed", at),
                oneOf(load(stored, "from", other + " + #4"), load(stored, "from", other + " - #4"), load(stored, "from", "q"), load(stored, "to", at)));
        rule("store", store(stored, at, "(" + stored.type + ") #" + type));
        rule("secondStore", store(stored, other, "(" + stored.type + ") #" + type));
        expressions(type, arithmetic(mixed), stored, mixed);
        statements(type, sum);

        return expand("""
                import java.lang.invoke.*;
                import java.nio.*;
                import support.Element;

                public class %s extends RandomVectorLoops.Base {
                public %1$s() { super(Element.%s, Element.%s, %b, %b, %b); }
                %s
                void bind(Object to, Object from, Object mixed) { this.to = %s; this.from = %s; this.mixed = %s; }

                long run(int p, int q, int n, int key) {
                var to = this.to;
                var from = this.from;
                var mixed = this.mixed;
                %s sum = key, best = 1;
                int count = 0;
                %s {
                %s}
                return (Double.doubleToLongBits(sum) * 31 + (long) sum) * 31 + Double.doubleToLongBits(best) * 7 + (long) best + count;
                }
                }
                """.formatted(name, stored, mixed, inBytes, direct, storage != Storage.ARRAY, field(stored, "to") + field(stored, "from") + field(mixed, "mixed"),
                bound(stored, "to"), bound(stored, "from"), bound(mixed, "mixed"), sum, loop.formatted(counter), "#statement\n".repeat(1 + random.nextInt(4) / 3)));
    }

    /** The type in which Java computes with such elements. */
    private static String arithmetic(Element element) {
        return element.size < 4 ? "int" : element.type.getName();
    }

    private void expressions(String main, String mixedIn, Element stored, Element mixed) {
        int depth = 1 + random.nextInt(2);
        for (String type : new String[] {"int", "long", "float", "double"}) {
            String self = "#" + type, load = "(" + type + ") #load";
            boolean real = type.equals("float") || type.equals("double");
            rule(type, load, load, load, load, load, load, "(" + type + ") key", "(" + type + ") " + oneOf("i", "(i * 3 + key)", "#9", "#300"));
            String[] operations = real ? new String[] {
                "(X / X)", "(T) Math.sqrt(X)", "Math.fma(X, X, X)", "(T) Math.floor(X)", "(T) Math.ceil(X)", "(T) Math.rint(X)", "Math.signum(X)", "(X * (T) 0.5)",
                "(T) (int) X", "(T) (long) X", "(T) (float) X", "(T) Math.round(X)", "Math.copySign(X, (T) key)", "Math.max(X, (T) -0.0)",
            } : new String[] {
                "(X & X)", "(X | X)", "(X ^ X)", "(~X)", "(X & ~X)", "(X << #70)", "(X >> #20)", "(X >>> #70)", "(X << key)", "(X >> key)", "(X >>> key)",
                "(X << X)", "(X >> X)", "(X >>> X)", "((X & 0xff) >>> #9)", "((X & 0xffff) >> (key & 15))", "BOX.rotateLeft(X, #70)", "BOX.rotateRight(X, key)",
                "BOX.rotateLeft(X, (int) X)", "(T) BOX.bitCount(X)", "(T) BOX.numberOfLeadingZeros(X)", "(T) BOX.numberOfTrailingZeros(X)", "BOX.reverseBytes(X)",
                "BOX.reverse(X)", "(X * (T) 0x9e3779b97f4a7c15L)", "(X * X >> 8)", "(X + X + 1 >> 1)", "(X / 7)", "(X % 8)", "(T) (byte) X", "(T) (short) X", "(T) (char) X",
                "(T) (X & 0xffffffffL)", "(T) ((long) X * X >>> 32)", "Math.max(-128, Math.min(127, X + X))", "Math.abs(X - X)", "(T) BOX.signum(X)", "(T) (X * 0.75f)",
            };
            String[] common = {"(X + X)", "(X - X)", "(X * X)", "(-X)", "Math.abs(X)", "Math.min(X, X)", "Math.max(X, X)", "(#test ? X : X)"};
            for (String[] group : new String[][] {common, operations}) {
                for (String operation : group) {
                    nested(type, depth, 85, operation.replace("BOX", type.equals("int") ? "Integer" : "Long").replace("X", self).replaceAll("\\bT\\b", type));
                }
            }
            if (type.equals(main) && !mixedIn.equals(main)) {
                for (int i = 0; i < 10; i++) nested(type, depth, 85, "(" + type + ") #" + mixedIn);
            }
        }
        rule("relation", "<", "<=", ">", ">=", "==", "!=");
        rule("comparison", "#load #relation #load", "#load #relation 0", "#load #relation key", "!(#load #relation #load)", "#load #relation #3",
                stored.isReal() || mixed.isReal() ? "Double.isNaN(#load)" : oneOf("(#load & 1) == 0", "Long.compareUnsigned(#load, #load) < 0",
                        "Integer.compareUnsigned((int) #load, key) > 0", "(#load & 0xff) > 100"));
        rule("test", "#comparison", "#comparison", "#comparison", "#comparison", "#comparison && #comparison", "#comparison || #comparison", "(i & 3) != 0");
    }

    private void statements(String type, String sum) {
        String value = "(" + sum + ") #" + type;
        rule("reduction", "sum += " + value + ";", "sum += " + value + ";", "sum -= " + value + ";", "best = Math.min(best, " + value + ");",
                "best = Math.max(best, " + value + ");", "count += #test ? 1 : 0;", "if (#test) count++;", "if (#test) sum += " + value + ";",
                "{ " + sum + " v@ = " + value + "; if (v@ #relation best) best = v@; }", "if (#test) count = (int) i;");
        if (sum.equals("int") || sum.equals("long")) {
            rule("reduction", "sum ^= " + value + ";", "sum |= " + value + " & 1 << (i >> 4);", "sum &= " + value + " | ~(1 << (i >> 4));",
                    "best *= " + value + " | 1;", "sum = sum * 31 + " + value + ";", "sum = (short) (sum + " + value + ");");
        }
        rule("statement", "#store", "#store", "#store", "#store", "#store", "if (#test) #store", "if (#test) #store else #store", "#reduction", "#reduction", "#reduction",
                oneOf("#store\n#secondStore", "if (#test) { #store #reduction }", "if (#load == key) { count = (int) i; break; }", "#store"));
    }

    private String field(Element element, String name) {
        return switch (storage) {
            case ARRAY -> element.type + "[] " + name + ";\n";
            case WRAPPED, VIEW -> element.title() + "Buffer " + name + ";\n";
            case BUFFER -> "ByteBuffer " + name + ";\n";
            case HANDLE -> "byte[] %s;\nstatic final VarHandle %s = %s;\n".formatted(name, name.toUpperCase(Locale.ROOT), element == Element.BYTE
                    ? "MethodHandles.arrayElementVarHandle(byte[].class)" : "MethodHandles.byteArrayViewVarHandle(" + element.type + "[].class, ByteOrder.nativeOrder())");
            case SEGMENT -> "java.lang.foreign.MemorySegment " + name + ";\n";
        };
    }

    private String bound(Element element, String name) {
        String array = "(" + element.type + "[]) " + name, buffer = "((ByteBuffer) " + name + ")";
        return switch (storage) {
            case ARRAY -> array;
            case WRAPPED -> element.title() + "Buffer.wrap(" + array + ")";
            case VIEW -> element == Element.BYTE ? buffer : buffer + ".as" + element.title() + "Buffer()";
            case BUFFER -> buffer;
            case HANDLE -> buffer + ".array()";
            case SEGMENT -> "java.lang.foreign.MemorySegment.ofBuffer(" + buffer + ")";
        };
    }

    private String load(Element element, String name, String index) {
        return switch (storage) {
            case ARRAY -> name + "[" + index + "]";
            case WRAPPED, VIEW -> name + ".get(" + index + ")";
            case BUFFER -> "%s.get%s((%s) * %d)".formatted(name, element == Element.BYTE ? "" : element.title(), index, element.size);
            case HANDLE -> "((%s) %s.get(%s, (%s) * %d))".formatted(element.type, name.toUpperCase(Locale.ROOT), name, index, element.size);
            case SEGMENT -> "%s.getAtIndex(%s, %s)".formatted(name, layout(element), index);
        };
    }

    private String store(Element element, String index, String value) {
        return switch (storage) {
            case ARRAY -> "to[" + index + "] = " + value + ";";
            case WRAPPED, VIEW -> "to.put(" + index + ", " + value + ");";
            case BUFFER -> "to.put%s((%s) * %d, %s);".formatted(element == Element.BYTE ? "" : element.title(), index, element.size, value);
            case HANDLE -> "TO.set(to, (%s) * %d, %s);".formatted(index, element.size, value);
            case SEGMENT -> "to.setAtIndex(%s, %s, %s);".formatted(layout(element), index, value);
        };
    }

    private static String layout(Element element) {
        return "java.lang.foreign.ValueLayout.JAVA_" + element + (element == Element.BYTE ? "" : "_UNALIGNED");
    }
}
