// jdks: 17 21
import static support.Check.*;

/** C code may call the {@code JVM_*} functions itself. */
public class VmFunctions {
    static native long number(int which, Object object);

    static native Object object(int which, Object object);

    static class Nested {
        public int shown;
        int hidden;
    }

    public static void main(String[] args) {
        System.loadLibrary("VmFunctions");
        show("interface", () -> all(number(0, Runnable.class), number(0, Thread.class)));
        show("nestmates", () -> all(number(1, Nested.class), number(1, Thread.class)));
        synchronized (args) {
            show("holds", () -> all(number(2, args), number(2, "other")));
        }
        show("assertions", () -> number(3, Nested.class));
        show("modifiers", () -> number(4, Nested.class));
        show("length", () -> number(5, new long[7]));
        kind("not an array", () -> number(5, "text"));
        show("hash", () -> number(6, args) == args.hashCode());
        show("signal", () -> number(7, null));
        show("memory", () -> number(8, null) == Runtime.getRuntime().maxMemory());
        show("thread", () -> object(0, null));
        show("fields", () -> object(1, Nested.class));
        show("element", () -> object(2, new double[] {1, 2.5}));
        show("array", () -> object(3, int.class));
        show("folder", () -> object(4, null));
        show("call", () -> object(5, Class.class.getMethod("getName")));
        show("copy", () -> object(6, new char[] {'a', 'b', 'c', 'd'}));
    }
}
