import java.lang.reflect.Field;
import java.nio.file.*;
import sun.misc.Unsafe;

/** Dies in the way that its argument names. */
public class Crash {
    static native void inC(String how);

    public static void main(String[] args) throws Exception {
        System.load(Path.of("libCrash.so").toAbsolutePath().toString());
        Thread thread = new Thread(() -> die(args[0]), "doomed");
        thread.start();
        thread.join();
    }

    static void die(String how) {
        try {
            if (how.equals("unsafe")) {
                unsafe();
            } else {
                inC(how);
            }
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    static void unsafe() throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        long valid = unsafe.allocateMemory(8);
        for (int index = 0; index <= 100_000; index++) {
            poke(unsafe, valid * (1 - index / 100_000) + 4);
        }
    }

    static void poke(Unsafe unsafe, long address) {
        unsafe.putInt(address, 1);
    }
}
