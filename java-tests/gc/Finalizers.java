import static support.Check.*;

import java.lang.ref.*;
import java.util.concurrent.atomic.AtomicInteger;
import support.Wait;

/** Which objects are registered for finalisation, hot and cold, and the edges of the Reference API. */
public class Finalizers {
    static final AtomicInteger FINALIZED = new AtomicInteger();
    static Object root;

    static class Counted implements Cloneable {
        final int[] weight = {1};

        Object copy() throws CloneNotSupportedException { return clone(); }

        @Override
        protected void finalize() {
            FINALIZED.addAndGet(weight[0]);
        }
    }

    static class Inherits extends Counted {}

    static class Disables extends Counted {
        @Override protected void finalize() {}
    }

    static class FailsToConstruct extends Counted {
        FailsToConstruct() { throw new IllegalStateException(); }
    }

    static class Throws extends Counted {
        @Override
        protected void finalize() {
            super.finalize();
            throw new IllegalStateException("ignored");
        }
    }

    /** A reference's own fields are strong. */
    static class Entry extends WeakReference<Object> {
        final int[] value = {42};

        Entry(Object key, ReferenceQueue<Object> queue) { super(key, queue); }
    }

    static void expect(String name, int count, Statement create) throws Exception {
        FINALIZED.set(0);
        Wait.start(name, create).join();
        Wait.collected(() -> FINALIZED.get() >= count);
        System.runFinalization();
        System.out.println(name + ": " + FINALIZED);
    }

    static void create() {
        root = new Object();
    }

    public static void main(String[] args) throws Exception {
        expect("inherited, disabled, throwing", 2, () -> all(new Inherits(), new Disables(), new Throws()));
        expect("cloned", 2, () -> new Counted().copy());
        expect("by reflection", 1, () -> Counted.class.getDeclaredConstructor().newInstance());
        expect("constructor failed", 1, () -> new FailsToConstruct());
        expect("from hot code, never escaping", 20_000, () -> {
            for (int i = 0; i < 20_000; i++) {
                if (i == 15_000) letCompilerFinish();
                new Counted();
            }
        });

        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        create();
        Entry entry = new Entry(root, queue);
        Reference<Object> cleared = new WeakReference<>(root, queue), phantom = new PhantomReference<>(root, null);
        Reference<Object> soft = new SoftReference<>(new int[1]);
        cleared.clear();
        System.gc();
        show("while reachable", () -> all(entry.get() == root, phantom.get(), phantom.refersTo(root), cleared.get(), queue.poll()));
        root = null;
        show("once unreachable", () -> all(Wait.collected(() -> phantom.refersTo(null)), queue.remove() == entry, entry.get(),
                entry.value, queue.poll(), entry.enqueue(), cleared.enqueue(), queue.poll() == cleared));
        show("soft, with room to spare", () -> soft.get());

        // The referent must be read afresh in a compiled loop.
        create();
        Reference<Object> polled = new WeakReference<>(root);
        Thread poller = Wait.start("poller", () -> { while (!polled.refersTo(null)) Thread.onSpinWait(); });
        letCompilerFinish();
        root = null;
        show("a polling loop ends", () -> Wait.collected(() -> !poller.isAlive()));
    }
}
