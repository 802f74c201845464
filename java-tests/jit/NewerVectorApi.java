// vm-options: -Xbatch -XX:CompileThreshold=100 --add-modules jdk.incubator.vector
// generator: true
// args: 0 236
// jdks: 25
import java.util.List;
import support.VectorGenerator;

/** The operations that the Vector API has gained since JDK 17, and its access to memory segments. */
public class NewerVectorApi extends VectorGenerator {
    public static void main(String[] args) throws Exception {
        new NewerVectorApi().run(args, "--add-modules=jdk.incubator.vector");
    }

    @Override
    protected String imports() {
        return "import static java.lang.foreign.ValueLayout.*;\nimport static java.nio.ByteOrder.*;\nimport java.lang.foreign.*;\n";
    }

    @Override
    protected String members() {
        return """
                static final int SIZE = S.vectorByteSize(), LANE = SIZE / N;
                final byte[] raw = ((byte[]) VALUES[0]).clone();
                final MemorySegment bytes = MemorySegment.ofArray(raw), typed = MemorySegment.ofArray(x.clone());
                final MemorySegment outside = Arena.ofConfined().allocate(LENGTH).copyFrom(bytes);
                static long digest(MemorySegment segment, int at) { return Arrays.hashCode(segment.asSlice(at, SIZE + 2).toArray(JAVA_BYTE)); }
                """;
    }

    @Override
    protected void define() {
        unary(WHOLE, "BIT_COUNT", "TRAILING_ZEROS_COUNT", "LEADING_ZEROS_COUNT", "REVERSE", "REVERSE_BYTES");
        binary(WHOLE, "SADD", "SUADD", "SSUB", "SUSUB", "UMIN", "UMAX");
        binary(WHOLE.subList(2, 4), "COMPRESS_BITS", "EXPAND_BITS");
        scalars(WHOLE, "a.reduceLanes(UMIN)", "a.reduceLanes(UMAX, m)", "a.abs().reduceLanes(UMAX)", "a.abs().not().reduceLanes(UMIN, m)");
        vectors(ALL, "a.compress(m)", "a.expand(m)", "a.compress(a.lt(b))");
        vectors(WHOLE, "c.selectFrom(a)", "c.selectFrom(a, b)", "a.rearrange(b.toShuffle())");
        masks(ALL, "m.compress()", "m.xor(n)", "S.indexInRange((1L << 40) + i % 70, (1L << 40) + j % 70)");

        for (String segment : List.of("bytes", "typed", "outside")) {
            vectors(ALL, "$V.fromMemorySegment(S, " + segment + ", i, LITTLE_ENDIAN)", "$V.fromMemorySegment(S, " + segment + ", i, LITTLE_ENDIAN, m)");
            for (String mask : List.of("", ", m")) {
                String store = "exact.intoMemorySegment(" + segment + ", j + 1, LITTLE_ENDIAN" + mask + ")";
                method(ALL, store, store + "; return digest(" + segment + ", j);");
            }
        }
        vectors(ALL, "$V.fromMemorySegment(S, outside, i, BIG_ENDIAN)", "$V.fromMemorySegment(S, rare ? bytes : outside, i, LITTLE_ENDIAN)",
                "$V.fromMemorySegment(S, outside, LENGTH - SIZE + (rare ? 1 : 0), LITTLE_ENDIAN)", "$V.fromMemorySegment(S, bytes, rare ? 1L << 32 : 0, LITTLE_ENDIAN)",
                "$V.fromMemorySegment(S, outside, LENGTH - k % N * LANE, LITTLE_ENDIAN, S.indexInRange(0, k % N))");
        method(ALL, "big-endian store", "exact.intoMemorySegment(bytes, j + 1, BIG_ENDIAN); return digest(bytes, j);");
        method(ALL, "read-only segment", """
                try { exact.intoMemorySegment(rare ? outside.asReadOnly() : outside, j, LITTLE_ENDIAN); } catch (UnsupportedOperationException e) { return -1; }
                return digest(outside, j);""");
        method(ALL, "closed segment", """
                Arena arena = Arena.ofConfined(); MemorySegment segment = arena.allocate(SIZE); exact.intoMemorySegment(segment, 0, LITTLE_ENDIAN);
                if (rare) arena.close();
                try { $V.fromMemorySegment(S, segment, 0, LITTLE_ENDIAN).intoArray(out, 1); } catch (IllegalStateException e) { return -1; }
                arena.close(); return 0;""");
        method(ALL, "a segment and its array", """
                long before = raw[j]; exact.intoMemorySegment(bytes, j, LITTLE_ENDIAN); long after = raw[j]; raw[j]++;
                $V.fromMemorySegment(S, bytes, j, LITTLE_ENDIAN).intoArray(out, 1); return before * 256 + after;""");
        method(WHOLE, "loop over a segment", """
                $V sum = $V.zero(S);
                for (long at = 0; at < k % 4 * SIZE; at += SIZE) sum = sum.add($V.fromMemorySegment(S, outside, at, LITTLE_ENDIAN));
                return sum.reduceLanesToLong(XOR);""");
    }
}
