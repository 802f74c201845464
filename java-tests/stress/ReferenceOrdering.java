// args: 1
// vm-options: -Xmx64m
import java.lang.ref.Cleaner;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/** Soft, weak, final and phantom reachability are reached in that order, and never too early. */
public class ReferenceOrdering {
    /** The only strong path to the object under test. */
    private static volatile Object root;

    static final class Phoenix {
        static final AtomicInteger FINALIZED = new AtomicInteger();

        @Override
        @SuppressWarnings("deprecation")
        protected void finalize() {
            root = this;
            FINALIZED.incrementAndGet();
        }
    }

    static void check(boolean condition, String claim) {
        if (!condition) {
            throw new AssertionError(claim);
        }
        System.out.println(claim);
    }

    static boolean eventually(BooleanSupplier condition) throws InterruptedException {
        for (int attempt = 0; attempt < 200; attempt++) {
            System.gc();
            Thread.sleep(1 + attempt);
            if (condition.getAsBoolean()) {
                return true;
            }
        }
        return false;
    }

    static void softBeforeWeak() {
        root = new byte[1024];
        SoftReference<Object> soft = new SoftReference<>(root);
        WeakReference<Object> weak = new WeakReference<>(root);
        root = null;
        System.gc();
        check(!weak.refersTo(null) || soft.refersTo(null), "weak outlasts soft");
        List<SoftReference<byte[]>> cache = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            cache.add(new SoftReference<>(new byte[128 << 10]));
        }
        check(cache.stream().anyMatch(entry -> entry.refersTo(null)), "soft references give way under pressure");
    }

    static void finalizerBeforePhantom() throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Phoenix.FINALIZED.set(0);
        root = new Phoenix();
        Reference<Object> weak = new WeakReference<>(root, queue);
        Reference<Object> phantom = new PhantomReference<>(root, queue);
        System.gc();
        check(weak.refersTo(root) && queue.poll() == null, "strongly reachable: untouched");
        root = null;
        check(eventually(() -> Phoenix.FINALIZED.get() > 0) && weak.refersTo(null), "finalized: weak is cleared");
        System.gc();
        check(queue.remove() == weak && queue.poll() == null && phantom.refersTo(root), "resurrected: phantom waits");
        root = null;
        check(eventually(() -> phantom.refersTo(null)) && queue.remove() == phantom, "dropped: phantom is enqueued");
        check(Phoenix.FINALIZED.get() == 1, "finalized once only");
    }

    static void cleanersAndWeakKeys(Cleaner cleaner, int count) throws InterruptedException {
        AtomicInteger cleaned = new AtomicInteger();
        Map<Object, Integer> weakKeys = new WeakHashMap<>();
        Object[] keys = new Object[count];
        for (int i = 0; i < count; i++) {
            keys[i] = new Object();
            weakKeys.put(keys[i], i);
            cleaner.register(keys[i], cleaned::incrementAndGet);
        }
        for (int i = 0; i < count; i += 2) {
            keys[i] = null;
        }
        check(eventually(() -> cleaned.get() == count / 2 && weakKeys.size() == count / 2), "dropped keys are cleaned");
        check(weakKeys.entrySet().stream().allMatch(e -> keys[e.getValue()] == e.getKey()), "kept keys remain");
        Reference.reachabilityFence(keys);
    }

    public static void main(String[] args) throws InterruptedException {
        int scale = Integer.parseInt(args[0]);
        Cleaner cleaner = Cleaner.create();
        for (int round = 0; round <= scale / 20; round++) {
            finalizerBeforePhantom();
            cleanersAndWeakKeys(cleaner, 10_000);
            softBeforeWeak();
        }
        System.out.println("ok");
    }
}
