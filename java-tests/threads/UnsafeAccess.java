// jdks: 17 21
import static support.Check.*;

import java.lang.reflect.Field;
import sun.misc.Unsafe;
import support.Wait;

/** sun.misc.Unsafe on fields, statics, arrays and native memory. No result depends on the object layout. */
public class UnsafeAccess {
    static final Unsafe U;

    static {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            U = (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static final long Z = offset("z"), S = offset("s"), I = offset("i"), L = offset("l"), F = offset("f"), O = offset("o");

    static Object shared = "static";
    boolean z;
    short s;
    int i = 1;
    long l;
    float f;
    Object o;

    record Link(Link next) {}

    static class Lazy {
        static { System.out.println("Lazy is initialised"); }
    }

    static long offset(String name) {
        try {
            return U.objectFieldOffset(UnsafeAccess.class.getDeclaredField(name));
        } catch (NoSuchFieldException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Exception {
        hot("fields", () -> {
            UnsafeAccess a = new UnsafeAccess();
            U.putBoolean(a, Z, true);
            U.putShortVolatile(a, S, (short) -2);
            U.putOrderedLong(a, L, 1L << 40);
            U.putInt(a, F, 0x3fc0_0000);
            a.o = "plain";
            return all(a.z, a.s, (int) U.getChar(a, S), a.f, U.getObject(a, O), U.compareAndSwapInt(a, I, 0, 5), U.getAndAddInt(a, I, 2),
                    a.i, U.compareAndSwapLong(a, L, 1L << 40, -1), U.getAndSetLong(a, L, 3), a.l, U.getAndSetObject(a, O, null), a.o);
        });
        Field shared = UnsafeAccess.class.getDeclaredField("shared");
        hot("static", () -> U.getObjectVolatile(U.staticFieldBase(shared), U.staticFieldOffset(shared)));
        hot("arrays", () -> {
            byte[] bytes = new byte[11];
            long[] longs = new long[1];
            Object[] objects = new Object[3];
            U.setMemory(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET + 7, 4, (byte) 9);
            U.putInt(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET + 1L, 0x0403_0201);
            U.copyMemory(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET, longs, Unsafe.ARRAY_LONG_BASE_OFFSET, 8);
            U.putObject(objects, Unsafe.ARRAY_OBJECT_BASE_OFFSET + 2L * Unsafe.ARRAY_OBJECT_INDEX_SCALE, "last");
            return all(bytes, longs, objects);
        });
        hot("native memory", () -> {
            long address = U.allocateMemory(8);
            U.putDouble(address, -2.5);
            address = U.reallocateMemory(address, 64);
            U.putAddress(address + 8, 77);
            Object[] read = all(U.getLong(address), U.getByte(address + 7), U.getInt(null, address + 8));
            U.freeMemory(address);
            return read;
        });
        hot("no constructor", () -> ((UnsafeAccess) U.allocateInstance(UnsafeAccess.class)).i);
        heat(3000);

        kind("abstract class", () -> U.allocateInstance(Number.class));
        kind("negative size", () -> U.allocateMemory(-1));
        run("checked exception", () -> U.throwException(new java.io.IOException("undeclared")));
        show("initialising", () -> all(U.shouldBeInitialized(Lazy.class), U.allocateInstance(Lazy.class) != null, U.shouldBeInitialized(Lazy.class)));
        show("sizes", () -> all(U.addressSize(), U.pageSize(), U.arrayIndexScale(char[].class), U.arrayIndexScale(double[].class)));

        // The holder is old and what is swapped into it is young, so the atomic needs the write barrier.
        UnsafeAccess holder = new UnsafeAccess();
        System.gc();
        Wait.inParallel(3, () -> {
            for (int n = 0; n < 10_000; n++) {
                U.getAndAddLong(holder, L, 3);
                Link top;
                do {
                    top = (Link) U.getObjectVolatile(holder, O);
                } while (!U.compareAndSwapObject(holder, O, top, new Link(top)));
            }
        });
        int length = 0;
        for (Link link = (Link) holder.o; link != null; link = link.next()) {
            length++;
        }
        System.out.println("contended: " + holder.l + " " + length);
    }
}
