// gc-stress-interval: 500
// jdk: 11
import static support.Check.*;

import java.nio.ByteBuffer;
import support.Classes;
import support.Wait;

/** A program's own native library: calls in both directions, references, exceptions and attached threads. */
public class Jni {
    static long shared = 5;
    boolean z;
    byte b = -1;
    char c = '茶';
    short s = -2;
    int i = 3;
    float f = 1.5f;
    double d = 2.25;
    String text = "field";

    static class Derived extends Jni {
        @Override String who() { return "Derived"; }
    }

    static class Defined {}

    Jni() {}
    Jni(int i) { this.i = i; }

    String who() { return "Jni"; }
    static void collect() { System.gc(); }
    static int countDown(int n) { return n == 0 ? 0 : 1 + recurse(n - 1); }
    static void fail() { throw new IllegalStateException("from Java"); }
    static String mixed(byte b, long l, float f, double d, char c, Object o) { return b + " " + l + " " + f + " " + d + " " + c + " " + o; }
    static void fromThread() { System.out.println("attached: " + Thread.currentThread().getName()); }

    static native double many(int a, double b, long c, float d, byte e, double f, short g, float h, char i, double j, boolean k,
            double l, int[] m, double n, long o, float p, double q, int r, float s);
    static native int over(int value);
    static native int over(String[] values);
    static native int under_score茶();
    static native int registered(int value);
    static native byte narrowByte(int value);
    static native char narrowChar(int value);
    static native float half(float value);
    synchronized native boolean locked();
    native void doubleFields();
    static native Object[] calls(Jni receiver);
    static native int recurse(int n);
    static native String strings(String text);
    static native long arrays(int[] values);
    static native void raise(int how);
    static native Object swallow();
    static native void keep(Object strong, Object weak);
    static native Object kept(boolean strong);
    static native int manyLocals(int count);
    static native ByteBuffer wrap(ByteBuffer direct);
    static native Class<?> define(ClassLoader loader, byte[] bytes);
    static native Object reflected(Object method);
    static native void attach();

    public static void main(String[] args) throws Exception {
        kind("before loading", () -> over(1));
        System.loadLibrary("Jni");
        kind("absent library", () -> { System.loadLibrary("absent"); return null; });

        hot("many arguments", () -> many(1, 2, 3L << 33, 4, (byte) -5, 6, (short) -7, 8, '\uffff', 10, true, 12, new int[13], 14, -15, 16, 17, 18, 19));
        hot("names", () -> all(over(1), over(new String[4]), under_score茶(), registered(20)));
        hot("results", () -> all(narrowByte(0x180), (int) narrowChar(-1), half(3), new Jni().locked()));
        hot("fields", () -> {
            Jni j = new Jni();
            shared = 5;
            j.doubleFields();
            return all(j.z, j.b, (int) j.c, j.s, j.i, j.f, j.d, j.text, shared);
        });
        hot("strings", () -> strings("a\0é茶\ud83d\ude00"));
        hot("arrays", () -> {
            int[] values = {1, 2, 3, 4};
            return all(arrays(values), values);
        });
        heat(3000);

        show("calls", () -> calls(new Derived()));
        show("recursion through C", () -> recurse(40));
        for (int how = 0; how < 6; how++) {
            int chosen = how;
            kind("raise " + how, () -> { raise(chosen); return "nothing"; });
        }
        try {
            raise(1);
        } catch (IllegalStateException e) {
            e.printStackTrace(System.out);
        }
        show("swallowed", Jni::swallow);

        keep(new int[] {1}, new int[] {2});
        show("global and weak references", () -> all(Wait.collected(() -> kept(false) == null), kept(true)));
        show("locals across a collection", () -> manyLocals(2000));
        show("direct buffers", () -> wrap(ByteBuffer.allocateDirect(8).put(5, (byte) 7)).get(1));
        show("DefineClass", () -> define(new Classes("native"), Classes.bytes("Jni$Defined")).getClassLoader().getName());
        show("reflected", () -> reflected(Jni.class.getDeclaredMethod("who")));
        attach();
    }
}
