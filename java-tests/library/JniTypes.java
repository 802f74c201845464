import static support.Check.*;

/** Every JNI function that exists once for each Java type, in each of its forms. */
public class JniTypes {
    boolean z; byte b; char c; short s; int i; long j; float f; double d; Object l;
    static boolean sz; static byte sb; static char sc; static short ss; static int si; static long sj; static float sf;
    static double sd; static Object sl;
    static StringBuilder log = new StringBuilder();

    boolean m(boolean v) { log.append(v).append(' '); return !v; }
    byte m(byte v) { log.append(v).append(' '); return --v; }
    char m(char v) { log.append((int) v).append(' '); return --v; }
    short m(short v) { log.append(v).append(' '); return --v; }
    int m(int v) { log.append(v).append(' '); return --v; }
    long m(long v) { log.append(v).append(' '); return --v; }
    float m(float v) { log.append(v).append(' '); return --v; }
    double m(double v) { log.append(v).append(' '); return --v; }
    Object m(Object v) { log.append(v).append(' '); return v + "+"; }
    static boolean n(boolean v) { return new JniTypes().m(v); }
    static byte n(byte v) { return new JniTypes().m(v); }
    static char n(char v) { return new JniTypes().m(v); }
    static short n(short v) { return new JniTypes().m(v); }
    static int n(int v) { return new JniTypes().m(v); }
    static long n(long v) { return new JniTypes().m(v); }
    static float n(float v) { return new JniTypes().m(v); }
    static double n(double v) { return new JniTypes().m(v); }
    static Object n(Object v) { return new JniTypes().m(v); }

    /** Each passes its value through both fields and all nine ways to call. */
    native boolean relayBoolean(boolean value);
    native byte relayByte(byte value);
    native char relayChar(char value);
    native short relayShort(short value);
    native int relayInt(int value);
    native long relayLong(long value);
    native float relayFloat(float value);
    native double relayDouble(double value);
    native Object relayObject(Object value);

    /** Each returns a new array with the last two elements swapped. */
    static native boolean[] swapBoolean(boolean[] array);
    static native byte[] swapByte(byte[] array);
    static native char[] swapChar(char[] array);
    static native short[] swapShort(short[] array);
    static native int[] swapInt(int[] array);
    static native long[] swapLong(long[] array);
    static native float[] swapFloat(float[] array);
    static native double[] swapDouble(double[] array);

    static native Object member(Class<?> holder, String name, String descriptor, boolean isStatic);

    static void relay(Object result) {
        System.out.println(log + "-> " + (result instanceof Character c ? (Object) (int) c : result));
        log.setLength(0);
    }

    public static void main(String[] args) {
        System.loadLibrary("JniTypes");
        JniTypes it = new JniTypes();
        relay(it.relayBoolean(true));
        relay(it.relayByte((byte) -125));
        relay(it.relayChar('\3'));
        relay(it.relayShort((short) -32765));
        relay(it.relayInt(Integer.MIN_VALUE + 3));
        relay(it.relayLong(Long.MIN_VALUE + 3));
        relay(it.relayFloat(2.5f));
        relay(it.relayDouble(0.125));
        relay(it.relayObject("o"));
        show("fields", () -> all(it.z, it.b, (int) it.c, it.s, it.i, it.j, it.f, it.d, it.l));
        show("statics", () -> all(sz, sb, (int) sc, ss, si, sj, sf, sd, sl));

        show("boolean", () -> swapBoolean(new boolean[] {true, true, false}));
        show("byte", () -> swapByte(new byte[] {1, -2, 3}));
        show("char", () -> swapChar(new char[] {'a', 'b', 'c'}));
        show("short", () -> swapShort(new short[] {1, -2, 3}));
        show("int", () -> swapInt(new int[] {1, -2, 3}));
        show("long", () -> swapLong(new long[] {1, -2, 3}));
        show("float", () -> swapFloat(new float[] {1, -2, 3}));
        show("double", () -> swapDouble(new double[] {1, -2, 3}));
        show("too short", () -> swapInt(new int[2]));

        show("inherited method", () -> member(StringBuilder.class, "wait", "()V", false));
        show("default method", () -> member(java.util.ArrayList.class, "stream", "()Ljava/util/stream/Stream;", false));
        show("constructor", () -> member(JniTypes.class, "<init>", "()V", false));
        show("static field", () -> member(JniTypes.class, "si", "I", true));
        kind("not static", () -> member(JniTypes.class, "m", "(I)I", true));
        kind("no method", () -> member(JniTypes.class, "m", "()V", false));
        kind("wrong field type", () -> member(JniTypes.class, "i", "J", false));
    }
}
