// modes: int comp
// vm-options: -Xbatch --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
// javac-options: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import jdk.internal.misc.Unsafe;

/**
 * Each kind of access is made by an instruction with the ordering that docs/memory-model.md gives it. An emulator cannot
 * show that one is missing, so this looks at the very instruction that touches the word, in either tier.
 */
public class Ordering {
    static final int PLAIN = 0, ACQUIRES = 1, RELEASES = 2, BOTH = 3, IS_COMPILED = 4, FOLLOWS_FENCE = 8;
    static final boolean COMPILES = System.getProperty("java.vm.info").contains("compiled");
    static final Unsafe U = Unsafe.getUnsafe();
    static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);
    static final long INT = offset("plainInt"), LONG = offset("plainLong"), REFERENCE = offset("plainReference");

    static native void watch(Object object, long offset, boolean onlyStores);
    /** Ends the watch, and describes the instruction. It gives -1 if the watch was spoilt. */
    static native int seen();
    static native int getThroughJni(Ordering object);
    static native void setThroughJni(Ordering object);
    static native void storeThroughJni(Object[] array);

    int plainInt;
    long plainLong;
    Object plainReference;
    volatile boolean volatileBoolean;
    volatile char volatileChar;
    volatile int volatileInt;
    volatile long volatileLong;
    volatile float volatileFloat;
    volatile double volatileDouble;
    volatile Object volatileReference;
    static volatile int staticVolatile;
    static Object staticReference;

    static Ordering o = new Ordering();
    static int[] ints = new int[4];
    static Object[] objects = new Object[4];
    static double number;
    static Object reference;

    record Final(int value) {}

    static long offset(String field) {
        return U.objectFieldOffset(Ordering.class, field);
    }

    /** Whether the accesses are warming up. */
    static boolean isRehearsal;

    static void load(Object object, long offset) {
        if (!isRehearsal) watch(object, offset, false);
    }

    static void store(Object object, long offset) {
        if (!isRehearsal) watch(object, offset, true);
    }

    static int observe(Runnable access) {
        for (int round = 0; round < 200; round++) {
            isRehearsal = round % 10 != 9;
            access.run();
            int seen = isRehearsal ? 0 : seen();
            if (!isRehearsal && seen >= 0 && ((seen & IS_COMPILED) != 0 || !COMPILES)) return seen;
        }
        return -1;
    }

    static void report(String name, int wanted, int seen) {
        boolean holds = seen >= 0 && (wanted == PLAIN ? (seen & BOTH) == 0 : (seen & wanted) == wanted);
        String[] verbs = {"is plain", "acquires", "releases", "acquires and releases"};
        System.out.println(name + " " + (holds ? verbs[wanted] : "is wrong: " + seen));
    }

    static void check(String name, int wanted, Runnable access) {
        report(name, wanted, observe(access));
    }

    /** The VM's own code makes the access, in either mode. */
    static void checkNative(String name, int wanted, Runnable access) {
        isRehearsal = false;
        int seen = -1;
        for (int round = 0; round < 20 && seen < 0; round++) {
            access.run();
            seen = seen();
        }
        report(name, wanted, seen);
    }

    static void checkFence(String name, Runnable accesses) {
        int seen = observe(accesses);
        System.out.println(name + (!COMPILES || seen >= 0 && (seen & FOLLOWS_FENCE) != 0 ? " is there" : " is missing"));
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("Ordering");
        long z = offset("volatileBoolean"), c = offset("volatileChar"), i = offset("volatileInt"), j = offset("volatileLong");
        long f = offset("volatileFloat"), d = offset("volatileDouble"), l = offset("volatileReference");
        long staticI = U.staticFieldOffset(Ordering.class.getDeclaredField("staticVolatile"));
        long staticL = U.staticFieldOffset(Ordering.class.getDeclaredField("staticReference"));
        long element = U.arrayBaseOffset(int[].class) + 4;

        check("a plain load", PLAIN, () -> { load(o, INT); number = o.plainInt; });
        check("a plain store", PLAIN, () -> { store(o, INT); o.plainInt = 1; });
        check("a plain load of a reference", PLAIN, () -> { load(o, REFERENCE); reference = o.plainReference; });

        check("a volatile load of a boolean", ACQUIRES, () -> { load(o, z); number = o.volatileBoolean ? 1 : 2; });
        check("a volatile load of a char", ACQUIRES, () -> { load(o, c); number = o.volatileChar; });
        check("a volatile load of an int", ACQUIRES, () -> { load(o, i); number = o.volatileInt; });
        check("a volatile load of a long", ACQUIRES, () -> { load(o, j); number = o.volatileLong; });
        check("a volatile load of a float", ACQUIRES, () -> { load(o, f); number = o.volatileFloat; });
        check("a volatile load of a double", ACQUIRES, () -> { load(o, d); number = o.volatileDouble; });
        check("a volatile load of a reference", ACQUIRES, () -> { load(o, l); reference = o.volatileReference; });
        check("a volatile load of a static", ACQUIRES, () -> { load(Ordering.class, staticI); number = staticVolatile; });
        check("a volatile load that is not used", ACQUIRES, () -> { load(o, i); int unused = o.volatileInt; });

        check("a volatile store of a boolean", RELEASES, () -> { store(o, z); o.volatileBoolean = true; });
        check("a volatile store of a char", RELEASES, () -> { store(o, c); o.volatileChar = 1; });
        check("a volatile store of an int", RELEASES, () -> { store(o, i); o.volatileInt = 1; });
        check("a volatile store of a long", RELEASES, () -> { store(o, j); o.volatileLong = 1; });
        check("a volatile store of a float", RELEASES, () -> { store(o, f); o.volatileFloat = 1; });
        check("a volatile store of a double", RELEASES, () -> { store(o, d); o.volatileDouble = 1; });
        check("a volatile store of null", RELEASES, () -> { store(o, l); o.volatileReference = null; });
        check("a volatile store of a static", RELEASES, () -> { store(Ordering.class, staticI); staticVolatile = 1; });

        check("publishing in a field", RELEASES, () -> { Object it = new Final(1); store(o, REFERENCE); o.plainReference = it; });
        check("publishing in a static", RELEASES, () -> { Object it = new Final(1); store(Ordering.class, staticL); staticReference = it; });
        check("publishing in an array", RELEASES, () -> { Object it = new int[1]; store(objects, element); objects[1] = it; });
        check("publishing with Unsafe", RELEASES, () -> { store(o, REFERENCE); U.putReference(o, REFERENCE, ints); });

        check("getIntVolatile", ACQUIRES, () -> { load(o, INT); number = U.getIntVolatile(o, INT); });
        check("getLongAcquire", ACQUIRES, () -> { load(o, LONG); number = U.getLongAcquire(o, LONG); });
        check("getReferenceAcquire", ACQUIRES, () -> { load(o, REFERENCE); reference = U.getReferenceAcquire(o, REFERENCE); });
        check("putIntVolatile", RELEASES, () -> { store(o, INT); U.putIntVolatile(o, INT, 1); });
        check("putDoubleRelease", RELEASES, () -> { store(o, LONG); U.putDoubleRelease(o, LONG, 1); });
        check("putReferenceRelease of null", RELEASES, () -> { store(o, REFERENCE); U.putReferenceRelease(o, REFERENCE, null); });
        check("compareAndSetInt", BOTH, () -> { store(o, INT); U.compareAndSetInt(o, INT, o.plainInt, 2); });
        check("getAndAddLong", BOTH, () -> { store(o, LONG); U.getAndAddLong(o, LONG, 1); });
        check("getAndSetReference", BOTH, () -> { store(o, REFERENCE); U.getAndSetReference(o, REFERENCE, ints); });
        check("a handle's getVolatile", ACQUIRES, () -> { load(ints, element); number = (int) ELEMENT.getVolatile(ints, 1); });
        check("a handle's setRelease", RELEASES, () -> { store(ints, element); ELEMENT.setRelease(ints, 1, 1); });

        check("entering a monitor", ACQUIRES, () -> { store(o, 0); synchronized (o) { number++; } });
        check("leaving a monitor", RELEASES, () -> { synchronized (o) { store(o, 0); } });

        checkFence("a full fence", () -> { store(o, INT); Ordering it = o; it.plainLong = 1; VarHandle.fullFence(); it.plainInt = 1; });
        checkFence("a release fence", () -> { store(o, INT); Ordering it = o; it.plainLong = 1; VarHandle.releaseFence(); it.plainInt = 1; });
        checkFence("an acquire fence", () -> { store(o, INT); Ordering it = o; it.plainLong = 1; VarHandle.acquireFence(); it.plainInt = 1; });

        checkNative("JNI's volatile load", ACQUIRES, () -> { load(o, i); getThroughJni(o); });
        checkNative("JNI's volatile store", RELEASES, () -> { store(o, i); setThroughJni(o); });
        checkNative("JNI's store of an element", RELEASES, () -> { store(objects, element); storeThroughJni(objects); });
    }
}
