package support;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;

/**
 * Writes one small method for an operation of the Vector API and a species. The first seeds take each operation once,
 * the next ones each with another species, and so on until every operation has met every species that it suits.
 *
 * <p>An operation is Java text. It can use the species {@code S} with {@code N} lanes, the vectors {@code a}, {@code b} and
 * {@code c} from the array {@code x}, the vector {@code exact} whose sums and products never round, the masks {@code m} and
 * {@code n}, the scalar {@code s}, the array {@code out}, and the arguments of {@link Base#run}. {@code $V}, {@code $t} and
 * {@code $B} name the vector, element and box types. A conversion also has {@code $U} and {@code $u}, the species {@code T}
 * of the same size and {@code L} of the nearest length, the operator {@code $C}, and {@code $P}, the last part of {@code T}.
 */
public abstract class VectorGenerator extends Generator {
    protected static final List<Element> WHOLE = List.of(Element.BYTE, Element.SHORT, Element.INT, Element.LONG);
    protected static final List<Element> REAL = List.of(Element.FLOAT, Element.DOUBLE);
    protected static final List<Element> ALL = List.of(Element.BYTE, Element.SHORT, Element.INT, Element.LONG, Element.FLOAT, Element.DOUBLE);

    public abstract static class Base implements Program {
        protected static final int LENGTH = 400;
        protected static final Object[] VALUES = new Object[Element.values().length], EXACT = new Object[VALUES.length];
        protected static final boolean[] FLAGS = new boolean[LENGTH];
        /** From 0 to 63. */
        protected static final int[] INDICES = new int[LENGTH];

        static {
            Random random = new Random(1);
            for (Element element : ALL) {
                VALUES[element.ordinal()] = element.values(LENGTH, true);
                Object exact = EXACT[element.ordinal()] = Array.newInstance(element.type, LENGTH);
                for (int i = 0; i < LENGTH; i++) element.set(exact, i, random.nextInt() | 1, Math.scalb(i % 3 == 0 ? -1.0 : 1.0, random.nextInt(4) - 1));
            }
            for (int i = 0; i < LENGTH; i++) {
                // The runs give masks that are all false and all true.
                FLAGS[i] = i >= 70 && (i < 140 || random.nextBoolean());
                INDICES[i] = random.nextInt(64);
            }
        }

        private final String name;
        private final boolean hasRarePath;
        protected Object kept;

        protected Base(String name, boolean hasRarePath) {
            this.name = name;
            this.hasRarePath = hasRarePath;
        }

        /** A whole vector fits at {@code i}, {@code j} and {@code k}. */
        protected abstract long run(int i, int j, int k, boolean rare);

        /** A digest of what {@link #run} has stored. */
        protected abstract long stored();

        @Override
        public String exercise(Random inputs) {
            long digest = 0;
            for (int call = 0; call < (hasRarePath ? 400 : 140); call++) {
                try {
                    int room = LENGTH - 128;
                    digest = mix(digest, run(inputs.nextInt(room), inputs.nextInt(room), inputs.nextInt(room), call > 120 && call % 8 == 0));
                } catch (ArithmeticException | IndexOutOfBoundsException | IllegalArgumentException e) {
                    digest = mix(digest, e.getClass().getName().hashCode());
                }
                digest = mix(digest, stored());
            }
            return name + ": " + digest;
        }

        protected static long bits(long value) { return value; }
        protected static long bits(double value) { return Double.doubleToLongBits(value); }
        protected static long bits(boolean value) { return value ? 1 : 0; }
    }

    private record Operation(String name, List<Element> types, Element target, String body) {}

    private record Case(Operation operation, Element type, int bits) {}

    private final List<Operation> operations = new ArrayList<>();
    private final List<Case> cases = new ArrayList<>();

    /** Adds the operations. */
    protected abstract void define();

    protected abstract String imports();

    /** Fields and methods that the operations use. */
    protected abstract String members();

    protected final void vectors(List<Element> types, String... expressions) {
        for (String expression : expressions) method(types, expression, expression + ".intoArray(out, 1); return 0;");
    }

    protected final void unary(List<Element> types, String... operators) {
        for (String operator : operators) vectors(types, "a.lanewise(" + operator + ")", "a.lanewise(" + operator + ", m)");
    }

    protected final void binary(List<Element> types, String... operators) {
        for (String operator : operators) vectors(types, "a.lanewise(" + operator + ", b)", "a.lanewise(" + operator + ", b, m)");
    }

    protected final void masks(List<Element> types, String... expressions) {
        for (String expression : expressions) method(types, expression, "return " + expression + ".toLong();");
    }

    protected final void scalars(List<Element> types, String... expressions) {
        for (String expression : expressions) method(types, expression, "return bits(" + expression + ");");
    }

    protected final void conversion(List<Element> types, Element target, String expression) {
        operations.add(new Operation(expression, types, target, "(($U) " + expression + ").intoArray(out, 1); return 0;"));
    }

    protected final void method(List<Element> types, String name, String body) {
        operations.add(new Operation(name, types, null, body));
    }

    private void listCases() {
        define();
        for (int round = 0; round < 4 * ALL.size(); round++) {
            for (int i = 0; i < operations.size(); i++) {
                List<Element> types = operations.get(i).types;
                if (round >= 4 * types.size()) continue;
                int type = (round + i) % types.size();
                cases.add(new Case(operations.get(i), types.get(type), 512 >> (round / types.size() + type + i / types.size()) % 4));
            }
        }
        System.out.println(operations.size() + " operations, " + cases.size() + " seeds before they repeat");
    }

    @Override
    protected final String source(String name, int seed) {
        if (cases.isEmpty()) listCases();
        Case chosen = cases.get(seed % cases.size());
        Element type = chosen.type, target = chosen.operation.target == null ? type : chosen.operation.target;
        int lanes = chosen.bits / 8 / type.size, nearest = Math.max(64, Math.min(512, lanes * target.size * 8));
        String body = chosen.operation.body;
        String[] locals = {
            "$V a = $V.fromArray(S, x, i);", "$V b = $V.fromArray(S, x, j);", "$V c = $V.fromArray(S, x, k);", "$V exact = $V.fromArray(S, exacts, i);",
            "VectorMask<$B> m = VectorMask.fromArray(S, FLAGS, k);", "VectorMask<$B> n = $V.fromArray(S, x, k + 1).lt(($t) 1);", "$t s = x[k];",
        };
        for (String local : locals) {
            if (Pattern.compile("\\b" + local.split(" ")[1] + "\\b").matcher(body).find()) body = local + "\n" + body;
        }
        return (imports() + """
                import static jdk.incubator.vector.VectorOperators.*;

                import java.util.Arrays;
                import jdk.incubator.vector.*;

                public class %s extends support.VectorGenerator.Base {
                static final VectorSpecies<$B> S = $V.SPECIES_%d;
                static final VectorSpecies<%s> T = $U.SPECIES_%2$d, L = $U.SPECIES_%d;
                static final int N = S.length();
                final $t[] x = ($t[]) VALUES[%d], exacts = ($t[]) EXACT[%5$d];
                final $u[] out = new $u[Math.max(T.length(), L.length()) + 2];
                %s
                public %1$s() { super("$t %2$d %s", %b); }

                protected long stored() { return Arrays.hashCode(out); }

                protected long run(int i, int j, int k, boolean rare) {
                %s
                }
                }
                """.formatted(name, chosen.bits, box(target), nearest, type.ordinal(), members(), chosen.operation.name, body.contains("rare"), body))
                .replace("$V", type.title() + "Vector").replace("$t", type.type.getName()).replace("$B", box(type))
                .replace("$U", target.title() + "Vector").replace("$u", target.type.getName()).replace("$C", type.name().charAt(0) + "2" + target.name().charAt(0))
                .replace("$P", String.valueOf(target.size >= type.size ? target.size / type.size - 1 : 1 - type.size / target.size));
    }

    private static String box(Element element) {
        return element == Element.INT ? "Integer" : element.title();
    }
}
