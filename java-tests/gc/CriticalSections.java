// A critical section blocks nobody. Collections of every kind complete while C code holds one open and waits for them,
// and its arrays, young or old, small or large, stay where they are. HotSpot 17 hangs here.
// vm-options: -Xmx64m -Xmn2m
import java.lang.ref.WeakReference;
import java.util.Arrays;

public class CriticalSections {
    static Object[] kept = new Object[3000];

    static native void copy(byte[] from, byte[] to);

    static native void awaitEntry();

    static native void release();

    static void churn(int count) {
        for (int i = 0; i < count; i++) {
            kept[i % kept.length] = new byte[1000];
        }
    }

    /** Allocates until an old object has been found dead, which takes a marking. */
    static void churnUntilCleared(WeakReference<Object> canary) {
        while (!canary.refersTo(null)) {
            churn(kept.length);
        }
    }

    static void check(int length, boolean isOld) throws InterruptedException {
        Object[] holder = {new Object()};
        WeakReference<Object> canary = new WeakReference<>(holder[0]);
        System.gc();
        // The garbage around the arrays gives a compaction a reason to move them.
        churn(100);
        byte[] from = new byte[length];
        churn(100);
        byte[] to = new byte[length];
        Arrays.fill(from, (byte) 41);
        if (isOld) {
            System.gc();
        }
        Thread copier = new Thread(() -> copy(from, to));
        copier.start();
        awaitEntry();
        holder[0] = null;
        churnUntilCleared(canary);
        Arrays.fill(kept, null);
        System.gc();
        churn(kept.length);
        release();
        copier.join();
        byte[] expected = new byte[length];
        Arrays.fill(expected, (byte) 42);
        System.out.println(length + (isOld ? " old" : " young") + " bytes: " + Arrays.equals(to, expected));
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.loadLibrary("CriticalSections");
        for (int length : new int[] {8, 200_000}) {
            check(length, false);
            check(length, true);
        }
    }
}
