import static support.Check.*;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import support.Wait;

/** Var handles on fields, elements and byte views, in each family of access modes. */
public class VarHandles {
    static final VarHandle INT = field("i", int.class);
    static final VarHandle BYTE = field("b", byte.class);
    static final VarHandle DOUBLE = field("d", double.class);
    static final VarHandle TEXT = field("text", String.class);
    static final VarHandle FIXED = field("fixed", int.class);
    static final VarHandle OBJECTS = MethodHandles.arrayElementVarHandle(Object[].class);
    static final VarHandle BIG_LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
    static final VarHandle BUFFER_INT = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    static long total;
    int i;
    byte before = 1, b, after = 2;
    double d;
    String text;
    final int fixed = 1;

    static VarHandle field(String name, Class<?> type) {
        try {
            return MethodHandles.lookup().findVarHandle(VarHandles.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Exception {
        VarHandle totalHandle = MethodHandles.lookup().findStaticVarHandle(VarHandles.class, "total", long.class);
        hot("int", () -> {
            VarHandles v = new VarHandles();
            INT.setRelease(v, 5);
            VarHandle.fullFence();
            return all((boolean) INT.compareAndSet(v, 4, 0), (int) INT.compareAndExchange(v, 5, 6), (int) INT.getAndAdd(v, -10),
                    (int) INT.getAndBitwiseXor(v, 1), (int) INT.getAndSet(v, 9), (int) INT.getOpaque(v), (long) INT.getAcquire(v));
        });
        hot("byte, double and reference", () -> {
            VarHandles v = new VarHandles();
            TEXT.setVolatile(v, "a");
            return all((byte) BYTE.getAndAdd(v, (byte) -3), v.before, v.b, v.after, (boolean) DOUBLE.compareAndSet(v, -0.0, 1.0),
                    (double) DOUBLE.getAndAdd(v, 1.5), v.d, (boolean) TEXT.compareAndSet(v, new String("a"), "b"),
                    (String) TEXT.getAndSet(v, "c"), v.text);
        });
        ByteBuffer direct = ByteBuffer.allocateDirect(16);
        hot("elements and views", () -> {
            Object[] objects = new String[2];
            byte[] bytes = new byte[17];
            BIG_LONG.set(bytes, 9, 0x0102_0304_0506_0708L);
            BUFFER_INT.setVolatile(direct, 4, -2);
            return all((boolean) OBJECTS.compareAndSet(objects, 1, null, "x"), objects, (long) BIG_LONG.getAndAdd(bytes, 8, 1L), bytes, direct.get(4));
        });
        heat(3000);

        kind("final field", () -> FIXED.getAndSet(new VarHandles(), 2));
        kind("null holder", () -> (int) INT.get((VarHandles) null));
        kind("wrong holder", () -> (int) INT.get((Object) "text"));
        kind("wrong arity", () -> (int) INT.get());
        kind("wrong element", () -> OBJECTS.getAndSet(new String[1], 0, 1));
        kind("outside", () -> OBJECTS.get(new Object[1], 1));
        kind("misaligned", () -> (long) BIG_LONG.getVolatile(new byte[16], 1));
        kind("exact", () -> (long) INT.withInvokeExactBehavior().get(new VarHandles()));
        show("as a method handle", () -> FIXED.toMethodHandle(VarHandle.AccessMode.GET).invoke(new VarHandles()));

        VarHandles shared = new VarHandles();
        Wait.inParallel(3, () -> {
            for (int n = 0; n < 10_000; n++) {
                long unused = (long) totalHandle.getAndAdd(1L << 32);
                int seen;
                do {
                    seen = (int) INT.getVolatile(shared);
                } while (!INT.weakCompareAndSet(shared, seen, seen + 1));
            }
        });
        System.out.println("contended: " + total + " " + shared.i);
    }
}
