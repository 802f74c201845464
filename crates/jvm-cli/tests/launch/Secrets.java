import java.lang.invoke.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.function.LongUnaryOperator;

/** Lets numbers from the environment reach hot code in each way that the compiler can see through. */
public class Secrets {
    record Key(long value) {}

    public static class Template implements LongUnaryOperator {
        public long applyAsLong(long x) { return x ^ 0x0102030405060708L; }
    }

    static final long SECRET = Long.parseUnsignedLong(System.getenv("SECRET"), 16);
    static final byte[] SIZED = new byte[Integer.parseInt(System.getenv("LENGTH"))];
    static final Key KEY = new Key(SECRET);
    static final Long BOX = SECRET;
    static final LongUnaryOperator CAPTURED = adding(SECRET);
    static final MethodHandle BOUND;

    static {
        try {
            MethodType type = MethodType.methodType(long.class, long.class, long.class);
            BOUND = MethodHandles.insertArguments(MethodHandles.lookup().findStatic(Long.class, "sum", type), 0, SECRET);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static LongUnaryOperator adding(long value) { return x -> x + value; }

    static long field(long x) { return x ^ SECRET ^ x * BOX; }

    static long length(long x) { return (int) x * SIZED.length; }

    static long record(long x) { return x * KEY.value() ^ CAPTURED.applyAsLong(x); }

    static long bound(long x) throws Throwable { return (long) BOUND.invokeExact(x); }

    static long inLoop(long x) {
        for (int i = 0; i < 100; i++) x = x * 31 ^ SECRET;
        return x;
    }

    /** A class that has the secret as a literal, from a loader that claims the class path as its source. */
    static LongUnaryOperator generated() throws Exception {
        byte[] bytes = Secrets.class.getResourceAsStream("Secrets$Template.class").readAllBytes();
        ByteBuffer.wrap(bytes).putLong(new String(bytes, StandardCharsets.ISO_8859_1).indexOf("\1\2\3\4\5\6\7"), SECRET);
        return (LongUnaryOperator) new ClassLoader() {
            Class<?> type = defineClass(null, bytes, 0, bytes.length, Secrets.class.getProtectionDomain());
        }.type.getConstructor().newInstance();
    }

    public static void main(String[] args) throws Throwable {
        LongUnaryOperator generated = generated();
        long sum = 0;
        for (int i = 0; i < 5000; i++) {
            sum += field(i) + length(i) + record(i) + bound(i) + inLoop(i) + generated.applyAsLong(i);
        }
        System.out.println(sum);
    }
}
