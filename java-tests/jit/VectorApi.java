// vm-options: -Xbatch -XX:CompileThreshold=100 --add-modules jdk.incubator.vector
// generator: true
// args: 0 510
import java.util.List;
import support.Element;
import support.VectorGenerator;

/** The operations that the Vector API has had since JDK 17, each in a hot method of its own. */
public class VectorApi extends VectorGenerator {
    public static void main(String[] args) throws Exception {
        new VectorApi().run(args, "--add-modules=jdk.incubator.vector");
    }

    @Override
    protected String imports() {
        return "";
    }

    @Override
    protected String members() {
        return """
                static final $V CONSTANT = $V.broadcast(S, 3).addIndex(1);
                static final VectorShuffle<$B> REVERSED = VectorShuffle.fromOp(S, lane -> N - 1 - lane);
                static $V larger($V p, $V q, boolean first) { return first ? p : p.max(q); }
                static VectorShuffle<$B> shuffle(int at) { return VectorShuffle.fromArray(S, INDICES, at).wrapIndexes(); }
                """;
    }

    @Override
    protected void define() {
        lanewise();
        comparisons();
        reductions();
        conversions();
        shuffles();
        memory();
        lifetimes();
    }

    private void lanewise() {
        unary(ALL, "ABS", "NEG");
        unary(WHOLE, "NOT", "ZOMO");
        unary(REAL, "SQRT", "ACOS");
        binary(ALL, "ADD", "SUB", "MUL", "MIN", "MAX", "FIRST_NONZERO");
        binary(REAL, "DIV");
        binary(WHOLE, "AND", "AND_NOT", "OR", "XOR", "LSHL", "ASHR", "LSHR", "ROL", "ROR");
        for (String shift : List.of("LSHL", "ASHR", "LSHR", "ROL", "ROR")) {
            vectors(WHOLE, "a.lanewise(" + shift + ", 3)", "a.lanewise(" + shift + ", k - 70)", "a.lanewise(" + shift + ", 37, m)");
        }
        vectors(WHOLE, "a.div(rare ? b : b.or(($t) 1))", "a.div(b, b.compare(NE, 0))", "a.div(($t) 7)", "a.bitwiseBlend(b, c)", "a.lanewise(BITWISE_BLEND, b, c, m)",
                "a.and(s)", "a.not().or(b)");
        vectors(REAL, "a.fma(b, c)", "a.lanewise(FMA, b, c, m)", "a.fma(s, s)", "a.mul(b).add(c)", "a.div(s)");
        vectors(ALL, "a.add(s)", "a.mul(s, n)", "a.min(s)", "a.sub(CONSTANT)", "a.lanewise(ADD, rare ? 1L << 40 | 1 : 5L)", "a.addIndex(1)", "$V.zero(S).sub(a)",
                "$V.broadcast(S, s)", "a.broadcast(k & 63)", "a.withLane(k % N, s)", "a.withLane(N - 1, s)", "a.blend(b, m)", "a.blend(s, n)", "a.blend(b, a.lt(b))");
        scalars(ALL, "a.lane(0)", "a.lane(N - 1)", "a.add(b).lane(rare ? N : k % N)", "a.equals(rare ? a : b)", "Arrays.hashCode(a.add(b).toArray())");
        // These need only be close, so most of their bits are dropped.
        for (String function : List.of("SIN", "EXP", "LOG", "TANH", "POW, exact")) {
            scalars(REAL, "Math.round(exact.abs().lanewise(" + function + ").lane(k % N) * 100.1)");
        }
    }

    private void comparisons() {
        String unsigned = Runtime.version().feature() >= 24 ? "U" : "UNSIGNED_";
        for (String relation : List.of("EQ", "NE", "LT", "LE", "GT", "GE")) masks(ALL, "a.compare(" + relation + ", b)");
        for (String relation : List.of("LT", "LE", "GT", "GE")) masks(WHOLE, "a.compare(" + unsigned + relation + ", b)");
        masks(ALL, "a.compare(LE, b, m)", "a.compare(GT, s)", "a.eq(s)", "a.test(IS_DEFAULT)", "a.test(IS_NEGATIVE)", "a.test(IS_NEGATIVE, m)");
        masks(REAL, "a.test(IS_FINITE)", "a.test(IS_NAN)", "a.test(IS_INFINITE)");
        masks(ALL, "m.and(n)", "m.or(n)", "m.not()", "m.andNot(n)", "m.eq(n)", "S.maskAll(k % 2 == 0)", "S.indexInRange(i % 70 - 3, j % 70)", "m.indexInRange(i % 9, j % 70)",
                "VectorMask.fromLong(S, i * 0x9e3779b97f4a7c15L)");
        for (String query : List.of("anyTrue()", "allTrue()", "trueCount()", "firstTrue()", "lastTrue()", "laneIsSet(j % N)")) {
            scalars(ALL, "m." + query, "a.lt(b).not()." + query);
        }
        scalars(ALL, "Arrays.hashCode(n.toArray())");
        vectors(WHOLE, "(($V) n.toVector())");
        method(ALL, "mask into array", "boolean[] flags = new boolean[N + 2]; n.intoArray(flags, 1); return Arrays.hashCode(flags);");
    }

    private void reductions() {
        for (String mask : List.of("", ", m")) {
            for (String operator : List.of("ADD", "MUL")) scalars(ALL, "exact.reduceLanes(" + operator + mask + ")");
            for (String operator : List.of("MIN", "MAX")) scalars(ALL, "a.reduceLanes(" + operator + mask + ")", "exact.reduceLanes(" + operator + mask + ")");
            for (String operator : List.of("AND", "OR", "XOR")) scalars(WHOLE, "a.reduceLanes(" + operator + mask + ")");
        }
        scalars(WHOLE, "a.reduceLanesToLong(ADD)", "a.reduceLanes(FIRST_NONZERO)");
    }

    private void conversions() {
        for (Element target : ALL) {
            List<Element> others = ALL.stream().filter(type -> type != target).toList();
            conversion(others, target, "a.convert($C, 0)");
            conversion(others, target, "a.convert($C, $P)");
            conversion(others, target, "a.convertShape($C, L, 0)");
            conversion(ALL, target, "a.castShape(L, 0)");
            conversion(ALL, target, "a.reinterpretShape(L, 0)");
            conversion(ALL, target, "a.reinterpretAs" + target.title() + "s()");
            conversion(ALL, target, "$U.zero(L).blend(1, L.length() == N ? n.cast(L) : L.maskAll(true))");
            List<Element> narrower = WHOLE.stream().filter(type -> type.size < target.size).toList();
            if (!target.isReal() && !narrower.isEmpty()) {
                conversion(narrower, target, "a.convertShape(ZERO_EXTEND_$C, L, 0)");
                conversion(narrower, target, "a.convert(ZERO_EXTEND_$C, $P)");
            }
        }
        vectors(REAL, "(($V) a.viewAsIntegralLanes().lanewise(LSHR, 2).viewAsFloatingLanes())");
    }

    private void shuffles() {
        vectors(ALL, "a.rearrange(REVERSED)", "a.rearrange(shuffle(k))", "a.rearrange(shuffle(k), m)", "a.rearrange(VectorShuffle.iota(S, k % N, 1, false), b)",
                "a.rearrange(VectorShuffle.iota(S, k, 3, true))", "a.rearrange(rare ? VectorShuffle.fromArray(S, INDICES, k) : REVERSED)",
                "a.rearrange(shuffle(k).rearrange(REVERSED))", "(($V) shuffle(k).toVector())", "a.slice(N / 2)", "a.slice(1, b)", "a.slice(k % N, b)", "a.slice(k % N, b, m)",
                "a.unslice(k % N)", "a.unslice(k % N, b, j & 1)", "(($V) shuffle(k).toVector()).selectFrom(a)", "(($V) shuffle(j).toVector()).selectFrom(a, m)");
        vectors(WHOLE, "a.rearrange(b.and(($t) (N - 1)).toShuffle())");
        masks(ALL, "VectorShuffle.fromArray(S, INDICES, k).laneIsValid()");
        scalars(ALL, "shuffle(k).laneSource(j % N)");
    }

    private void memory() {
        vectors(ALL, "$V.fromArray(S, x, i, m)", "$V.fromArray(S, x, rare ? LENGTH - N + 1 : LENGTH - N)", "$V.fromArray(S, x, rare ? -1 : 0)",
                "$V.fromArray(S, x, LENGTH - k % N, S.indexInRange(LENGTH - k % N, LENGTH))", "$V.fromArray(S, x, -(k % N), S.indexInRange(-(k % N), LENGTH))",
                "$V.fromArray(S, x, rare ? LENGTH - N / 2 : i, m)");
        // The library's own gathers of 64-bit lanes depend on the largest species.
        List<Element> gathered = List.of(Element.BYTE, Element.SHORT, Element.INT, Element.FLOAT);
        vectors(gathered, "$V.fromArray(S, x, rare ? LENGTH - 30 : i, INDICES, k)", "$V.fromArray(S, x, i, INDICES, k, m)");
        method(gathered, "scatter", "$t[] all = new $t[64]; a.intoArray(all, 0, INDICES, k); return Arrays.hashCode(all);");
        method(ALL, "masked store", "a.intoArray(out, 1, m); return 0;");
        method(ALL, "masked store at the end", "int at = 2 + k % N; a.intoArray(out, at, S.indexInRange(at, out.length)); return 0;");
        method(ALL, "masked store past the end", "a.intoArray(out, rare ? 3 : 2, m); return 0;");
        method(ALL, "store past the end", "a.intoArray(out, rare ? 3 : 2); return 0;");
        method(ALL, "loads and stores that alias", """
                out[1] = s; $V before = $V.fromArray(S, out, 0); $t first = out[1];
                a.intoArray(out, 1); $t second = out[1]; out[N] = first;
                $V.fromArray(S, out, 1).max(before).intoArray(out, 2); return bits(second);""");
        method(ALL, "loop with a masked tail", """
                $t[] all = new $t[k % (3 * N)];
                for (int at = 0; at < all.length; at += N) { var inside = S.indexInRange(at, all.length); $V.fromArray(S, x, at, inside).neg().intoArray(all, at, inside); }
                return Arrays.hashCode(all);""");
        method(List.of(Element.SHORT), "chars", """
                char[] chars = new char[N + 1]; a.intoCharArray(chars, 1); b.intoCharArray(chars, 0, m);
                $V.fromCharArray(S, chars, 1).intoArray(out, 0); return Arrays.hashCode(chars);""");
        method(List.of(Element.BYTE), "booleans", """
                boolean[] flags = new boolean[N]; a.intoBooleanArray(flags, 0); $V.fromBooleanArray(S, FLAGS, k).intoArray(out, 0); return Arrays.hashCode(flags);""");
        if (Runtime.version().feature() == 17) {
            method(ALL, "bytes", """
                    byte[] bytes = new byte[S.vectorByteSize() + 3]; a.intoByteArray(bytes, 3, java.nio.ByteOrder.BIG_ENDIAN);
                    $V.fromByteArray(S, bytes, 1, java.nio.ByteOrder.LITTLE_ENDIAN).intoArray(out, 0); return Arrays.hashCode(bytes);""");
            method(ALL, "buffers", """
                    if (kept == null || rare) kept = k % 2 == 0 ? java.nio.ByteBuffer.allocate(70) : java.nio.ByteBuffer.allocateDirect(70);
                    var buffer = (java.nio.ByteBuffer) kept; a.intoByteBuffer(buffer, 3, java.nio.ByteOrder.LITTLE_ENDIAN);
                    $V.fromByteBuffer(S, buffer, 2, java.nio.ByteOrder.LITTLE_ENDIAN, m).intoArray(out, 0); return 0;""");
        }
    }

    private void lifetimes() {
        method(ALL, "carried round a loop", """
                $V sum = $V.zero(S);
                for (int at = 0; at < k % 4; at++) { sum = sum.add($V.fromArray(S, x, j + at)); if (rare && at == 1) kept = sum; }
                sum.intoArray(out, 1); return sum.equals(kept) ? 1 : 0;""");
        method(ALL, "swapped in a loop", """
                for (int at = 0; at < k % 4; at++) { $V both = a.sub(b); a = b; b = both; m = m.not().or(a.lt(b)); }
                a.blend(b, m).intoArray(out, 1); return 0;""");
        vectors(ALL, "(k % 2 == 0 ? a.add(b) : k % 3 == 0 ? CONSTANT : c).neg()", "larger(a.neg(), b, rare)");
        method(ALL, "merged with null", "$V some = k % 3 == 0 ? null : a.abs(); if (rare) kept = some; if (some != null) some.intoArray(out, 1); return 0;");
        method(ALL, "stored in a field", "if (kept != null) (($V) kept).intoArray(out, 1); kept = a.add(b); return 0;");
        method(ALL, "mask in a field", "long before = kept == null ? 0 : ((VectorMask<?>) kept).toLong(); kept = a.lt(b); return before;");
        method(ALL, "live at a rare call", """
                $V sum = a.add(b); var less = a.lt(b); var order = shuffle(k); long text = 0;
                if (rare) text = (sum + " " + less + " " + order).hashCode();
                sum.rearrange(order).blend(c, less).intoArray(out, 1); return text;""");
        method(ALL, "live across a call", "$V sum = a.add(b); var less = a.lt(b); Thread.yield(); kept = new long[k]; sum.blend(c, less).intoArray(out, 1); return 0;");
        method(ALL, "live at an exception", """
                $V sum = a.add(b);
                try { sum = sum.max(x[rare ? -1 : k]); sum = sum.neg(); } catch (IndexOutOfBoundsException e) { sum = sum.sub(c); }
                sum.intoArray(out, 1); return 0;""");
        StringBuilder many = new StringBuilder("$V sum = $V.zero(S);\n");
        for (int i = 0; i < 18; i++) many.append("$V v" + i + " = $V.fromArray(S, exacts, i + " + i + ");\n");
        many.append("exacts[i] = exacts[i + 1]; exacts[i] = v0.lane(0); if (rare) kept = v7;\n");
        for (int i = 0; i < 18; i++) many.append("sum = v" + i + ".sub(sum);\n");
        method(ALL, "many live at once", many + "sum.intoArray(out, 1); return 0;");
        method(ALL, "another species", """
                VectorSpecies<$B> species = rare ? $V.SPECIES_64 : S;
                $V.fromArray(species, x, i).add($V.fromArray(species, x, j).neg()).intoArray(out, 1); return 0;""");
    }
}
