// Threads that rewire one shared graph of self-checking objects, while the collector marks, clears and evacuates it.
// Arguments: the seconds to run for, and the number of trees.

import java.io.InputStream;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntFunction;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

public class CollectorSoak {
    private static final Cleaner CLEANER = Cleaner.create();
    private static AtomicReferenceArray<Node> slots;

    /** Each loader has a class of its own, with a constant, a static field and a lambda. */
    public static final class Plugin implements IntFunction<Object> {
        private static final int[] TABLE = {3, 4};

        @Override
        public Object apply(int id) {
            IntFunction<Object> describe = number -> "plugin " + (number + TABLE[0]);
            return id % 2 == 0 ? describe.apply(id) : new Plugin[] {this};
        }
    }

    static final class Node {
        final int id = random(Integer.MAX_VALUE - 8);
        final int[] data = new int[random(2000) == 0 ? random(100_000) : random(40)];
        final String name = random(20) == 0 ? ("name " + id % 1000).intern() : null;
        final AtomicBoolean isCleaned = random(50) == 0 ? new AtomicBoolean() : null;
        final IntFunction<?> plugin = random(20_000) == 0 ? newPlugin() : null;
        final int hash = random(4) == 0 ? System.identityHashCode(this) : 0;
        /** Small trees keep the graph's size bounded. */
        final Node[] children;
        Reference<Node> weak;
        Reference<Node> weakToSelf;

        Node(int depth) {
            Arrays.fill(data, id);
            children = new Node[depth == 0 ? 0 : 1 + random(4)];
            Arrays.setAll(children, index -> new Node(depth - 1));
            weakToSelf = random(8) == 0 ? new WeakReference<>(this) : null;
            AtomicBoolean flag = isCleaned;
            if (flag != null) {
                CLEANER.register(this, () -> flag.set(true));
            }
        }

        void check() {
            require(data.length == 0 || data[0] == id && data[data.length - 1] == id, "data");
            require(name == null || name == ("name " + id % 1000).intern(), "interned string");
            require(hash == 0 || hash == System.identityHashCode(this), "identity hash");
            require(weakToSelf == null || weakToSelf.get() == this, "weak reference to a live object");
            require(isCleaned == null || !isCleaned.get(), "cleaner of a live object");
            require(plugin == null || plugin.apply(2).equals("plugin 5") && plugin.apply(1) != null, "plugin");
            for (Node child : children) {
                child.check();
            }
            Reference.reachabilityFence(this);
        }
    }

    static int random(int bound) {
        return ThreadLocalRandom.current().nextInt(bound);
    }

    static void require(boolean holds, String what) {
        if (!holds) {
            throw new AssertionError(what);
        }
    }

    static IntFunction<?> newPlugin() {
        try (InputStream in = CollectorSoak.class.getResourceAsStream("CollectorSoak$Plugin.class")) {
            byte[] bytes = in.readAllBytes();
            Class<?> plugin = new ClassLoader(null) {
                final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
            }.defined;
            return (IntFunction<?>) plugin.getConstructor().newInstance();
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    /** Both directions hold their arrays in JNI critical sections. */
    static void compress() throws Exception {
        byte[] input = new byte[random(20_000) + 1], packed = new byte[input.length + 100], output = input.clone();
        Arrays.fill(input, random(input.length), input.length, (byte) random(256));
        Deflater deflater = new Deflater();
        Inflater inflater = new Inflater();
        deflater.setInput(input);
        deflater.finish();
        inflater.setInput(packed, 0, deflater.deflate(packed));
        inflater.inflate(output);
        deflater.end();
        inflater.end();
        require(Arrays.equals(input, output), "compression");
    }

    static void step() throws Exception {
        int index = random(slots.length());
        Node node = slots.get(index), other = slots.get(random(slots.length()));
        switch (random(8)) {
            case 0 -> slots.set(index, new Node(2));
            case 1 -> node.children[0] = new Node(1);
            case 2 -> {
                // For a while, only this thread's frame has the subtree.
                Node moved = node.children[0];
                node.children[0] = new Node(1);
                Thread.yield();
                other.children[other.children.length - 1] = moved;
            }
            case 3 -> node.weak = random(10) == 0 ? new SoftReference<>(new Node(2)) : new WeakReference<>(other);
            case 4 -> {
                Reference<Node> weak = node.weak;
                Node revived = weak == null ? null : weak.get();
                if (revived != null) {
                    revived.check();
                    slots.set(random(slots.length()), revived);
                }
            }
            case 5 -> {
                if (random(500) == 0) {
                    compress();
                    synchronized (node) {
                        node.wait(1);
                    }
                }
            }
            default -> node.check();
        }
    }

    public static void main(String[] args) throws Exception {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000;
        slots = new AtomicReferenceArray<>(args.length > 1 ? Integer.parseInt(args[1]) : 20_000);
        for (int i = 0; i < slots.length(); i++) {
            slots.set(i, new Node(2));
        }
        boolean hasVirtual = Runtime.version().feature() >= 21;
        ExecutorService platform = Executors.newCachedThreadPool();
        ExecutorService virtual = !hasVirtual ? platform
            : (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        List<Future<?>> workers = new ArrayList<>();
        for (int i = 0; i < (hasVirtual ? 300 : 4); i++) {
            workers.add((i < 3 ? platform : virtual).submit(() -> {
                while (System.nanoTime() < end) {
                    step();
                }
                return null;
            }));
        }
        platform.shutdown();
        for (Future<?> worker : workers) {
            worker.get();
        }
        System.out.println("ok");
    }
}
