// modes: default gc-stress
// gc-stress-interval: 200
import static support.Check.*;

import java.nio.ByteBuffer;
import java.util.stream.Collectors;

/** What JNI does with unusual arguments, references that are deleted out of order, and calls from other threads. */
public class JniEdges {
    interface Greeter {
        default int greet() { return 1; }
        static int helper() { return 2; }
    }

    static abstract class Base implements Greeter {
        boolean flag;
        int made;
        Base() { made++; }
        abstract int missing();
        private int hidden() { return 3; }
    }

    static class Leaf extends Base {
        int missing() { return 4; }
        private int hidden() { return 5; }
    }

    static class Wordless extends RuntimeException {}

    static class Waiting {
        static int seen;

        static {
            Thread caller = new Thread(prepareCall(Waiting.class));
            caller.start();
            try {
                caller.join();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
            seen = answered;
        }

        static int answer() { return 42; }
    }

    static volatile int answered;
    static final Object LOCK = new Object();

    static Runnable prepareCall(Class<?> type) {
        long method = staticId(type, "answer", "()I");
        return () -> answered = callStatic(type, method);
    }

    static String units(String text) {
        return text.chars().mapToObj(Integer::toHexString).collect(Collectors.joining(" "));
    }

    static void collect() { System.gc(); }

    static void attached() {
        Thread thread = Thread.currentThread();
        System.out.println("attached as " + units(thread.getName().replaceAll("\\d", "")));
        thread.setUncaughtExceptionHandler((ended, e) -> System.out.println("left pending: " + e.getMessage()));
        throw new IllegalStateException("at the end");
    }

    static native long staticId(Class<?> type, String name, String descriptor);
    static native int callStatic(Class<?> type, long method);
    static native int call(Object receiver, Class<?> type, String name, String descriptor, boolean dispatch);
    static native boolean hasField(Class<?> type, String name, String descriptor, boolean isStatic);
    static native double cubeRoot(double x);
    static native Class<?> find(String name);
    static native Class<?> superclass(Class<?> type);
    static native Object allocate(Class<?> type);
    static native String decode(byte[] terminated);
    static native String ofLength(int length);
    static native boolean hasChars(String text);
    static native void setFlag(Base base, int value);
    static native int throwNew(Class<?> type, Throwable[] thrown);
    static native int[] references(Object argument);
    static native int distinctPlaces(boolean inFrames, int count);
    static native boolean deleteEveryOther(Object[] objects);
    static native int[] release(int[] array, int mode);
    static native long[] buffer(Object buffer);
    static native int[] invocationInterface();
    static native void attach(int version, Object lock);

    static String decoded(int... bytes) {
        byte[] terminated = new byte[bytes.length + 1];
        for (int i = 0; i < bytes.length; i++) terminated[i] = (byte) bytes[i];
        return units(decode(terminated));
    }

    public static void main(String[] args) {
        System.loadLibrary("JniEdges");
        for (String name : new String[] {"[I", "[[Ljava/lang/String;", "java.lang.String", "I", "", "[", "[V", "[LAbsent;", null}) {
            kind("FindClass " + name, () -> find(name));
        }
        show("the C library's mathematics", () -> cubeRoot(8));
        show("GetSuperclass", () -> all(superclass(int.class), superclass(Greeter.class), superclass(int[][].class)));
        for (Class<?> type : new Class<?>[] {Base.class, Greeter.class, int[].class, int.class, Class.class}) {
            kind("AllocObject " + type, () -> allocate(type));
        }
        for (boolean dispatch : new boolean[] {true, false}) {
            for (String name : new String[] {"greet", "missing", "hidden", "helper"}) {
                kind(name + " " + dispatch, () -> call(new Leaf(), Base.class, name, "()I", dispatch));
            }
            kind("no receiver", () -> call(null, Base.class, "greet", "()I", dispatch));
        }
        kind("not an implementation", () -> call("text", Greeter.class, "greet", "()I", true));
        kind("Object's method through an interface", () -> call("a", Greeter.class, "hashCode", "()I", true));
        kind("Object's method through an array", () -> call("a", int[].class, "hashCode", "()I", true));
        kind("a constructor again", () -> { Leaf leaf = new Leaf(); call(leaf, Base.class, "<init>", "()V", true); return leaf.made; });
        kind("an interface's static method", () -> callStatic(Greeter.class, staticId(Greeter.class, "helper", "()I")));
        kind("which is not inherited", () -> staticId(Leaf.class, "helper", "()I") != 0);
        kind("an array's field", () -> hasField(int[].class, "length", "I", false));
        kind("an instance field as static", () -> hasField(Base.class, "flag", "Z", true));
        show("a call during the initialiser", () -> Waiting.seen);

        show("modified UTF-8", () -> decoded(0xc0, 0x80, 0xed, 0xa0, 0xbd, 0xc3, 0xa9));
        show("four-byte UTF-8", () -> decoded('a', 0xf0, 0x9f, 0x98, 0x80, 'b', 'c', 'd', 'e'));
        show("Latin-1", () -> all(decoded('a', 0xe9, 'b'), decoded(0xa9, 'a', 'b'), decoded('a', 0xe2, 0x82)));
        kind("no units", () -> ofLength(0).length());
        kind("negative length", () -> ofLength(-1));
        show("characters", () -> all(hasChars(""), hasChars((String) allocate(String.class))));
        show("a boolean's lowest bit", () -> { Leaf two = new Leaf(), three = new Leaf(); setFlag(two, 2); setFlag(three, 3); return all(two.flag, three.flag); });
        show("no such constructor", () -> { Throwable[] thrown = {null}; return all(throwNew(Wordless.class, thrown), thrown[0].getClass()); });

        show("references", () -> references("argument"));
        show("a walk needs few places", () -> all(distinctPlaces(false, 5000) < 200, distinctPlaces(true, 5000) < 200));
        Object[] objects = new Object[3000];
        for (int i = 0; i < objects.length; i++) objects[i] = new int[] {i};
        show("the others survive", () -> deleteEveryOther(objects));
        show("release", () -> all(release(new int[0], 0), release(new int[1], 0), release(new int[1], 1), release(new int[1], 2)));
        show("buffers", () -> all(buffer(ByteBuffer.allocate(4)), buffer("text"), buffer(ByteBuffer.allocateDirect(16).asIntBuffer())));

        show("invocation interface", JniEdges::invocationInterface);
        attach(0x10008, LOCK);
        attach(0x10001, LOCK);
        synchronized (LOCK) {
            System.out.println("detaching has released the monitor");
        }
    }
}
