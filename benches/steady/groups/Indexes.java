import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.PriorityQueue;

/** The structures of databases, caches and schedulers. An operation is one key or event. */
public class Indexes {
    /** Open addressing with linear probing. The key zero marks a free slot. */
    static final class Counts {
        private long[] keys = new long[16];
        private int[] counts = new int[16];
        private int size;

        int add(long key, int amount) {
            int mask = keys.length - 1, slot = (int) (key * 0x9e37_79b9_7f4a_7c15L >>> 32) & mask;
            for (; keys[slot] != 0; slot = slot + 1 & mask) {
                if (keys[slot] == key) return counts[slot] += amount;
            }
            keys[slot] = key;
            counts[slot] = amount;
            if (++size * 2 > keys.length) grow();
            return amount;
        }

        private void grow() {
            long[] oldKeys = keys;
            int[] oldCounts = counts;
            keys = new long[oldKeys.length * 2];
            counts = new int[keys.length];
            size = 0;
            for (int i = 0; i < oldKeys.length; i++) {
                if (oldKeys[i] != 0) add(oldKeys[i], oldCounts[i]);
            }
        }
    }

    static long count(int[] keys) {
        Counts counts = new Counts();
        long total = 0;
        for (int key : keys) total += counts.add(key + 1L, 1);
        return total;
    }

    /** A set with its keys in the leaves. Full pages are split on the way down. */
    static final class BTree<K extends Comparable<K>> {
        private static final int WIDTH = 32, HALF = WIDTH / 2;

        private static final class Page {
            final Object[] keys = new Object[WIDTH];
            Page[] children;
            int size;
        }

        private Page root = new Page();

        boolean add(K key) {
            if (root.size == WIDTH) {
                Page parent = new Page();
                parent.children = new Page[WIDTH + 1];
                parent.children[0] = root;
                split(root = parent, 0);
            }
            Page page = root;
            while (page.children != null) {
                int child = countUpTo(page, key);
                if (page.children[child].size == WIDTH) split(page, child);
                else page = page.children[child];
            }
            int at = countUpTo(page, key);
            if (at > 0 && page.keys[at - 1].equals(key)) return false;
            insert(page.keys, page.size++, at, key);
            return true;
        }

        @SuppressWarnings("unchecked")
        private int countUpTo(Page page, K key) {
            int low = 0, high = page.size;
            while (low < high) {
                int middle = low + high >>> 1;
                if (key.compareTo((K) page.keys[middle]) < 0) high = middle;
                else low = middle + 1;
            }
            return low;
        }

        private static void split(Page parent, int child) {
            Page left = parent.children[child], right = new Page();
            int from = left.children == null ? HALF : HALF + 1;
            System.arraycopy(left.keys, from, right.keys, 0, right.size = WIDTH - from);
            if (left.children != null) right.children = Arrays.copyOfRange(left.children, from, from + WIDTH + 1);
            left.size = HALF;
            insert(parent.children, parent.size + 1, child + 1, right);
            insert(parent.keys, parent.size++, child, left.keys[HALF]);
        }

        private static void insert(Object[] array, int size, int at, Object element) {
            System.arraycopy(array, at, array, at + 1, size - at);
            array[at] = element;
        }
    }

    static long distinct(int[] keys) {
        BTree<Long> tree = new BTree<>();
        long added = 0;
        for (long key : keys) added += tree.add(key) ? 1 : 0;
        return added;
    }

    record PageKey(String file, long offset) {}

    static long cacheMisses(String[] files, int[] requests, int capacity) {
        Map<PageKey, long[]> cache = new LinkedHashMap<>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<PageKey, long[]> eldest) {
                return size() > capacity;
            }
        };
        long misses = 0;
        for (int request : requests) {
            long[] uses = cache.computeIfAbsent(new PageKey(files[request % files.length], request / files.length), key -> new long[1]);
            if (uses[0]++ == 0) misses++;
        }
        return misses;
    }

    record Event(long time, int id) {}

    static long simulate(int[] delays, int pending) {
        PriorityQueue<Event> queue = new PriorityQueue<>(Comparator.comparingLong(Event::time).thenComparingInt(Event::id));
        for (int i = 0; i < pending; i++) queue.add(new Event(delays[i], i));
        long digest = 0;
        for (int delay : delays) {
            Event next = queue.poll();
            digest = digest * 31 + next.id();
            queue.add(new Event(next.time() + delay, next.id()));
        }
        return digest;
    }

    static long bloomFilter(long[] hashes, long[] bits) {
        Arrays.fill(bits, 0);
        long size = bits.length * 64L, seen = 0;
        for (long hash : hashes) {
            boolean present = true;
            for (int probe = 1; probe <= 5; probe++) {
                long bit = ((int) hash + probe * (int) (hash >>> 32) & Integer.MAX_VALUE) % size;
                present &= (bits[(int) (bit >>> 6)] & 1L << bit) != 0;
                bits[(int) (bit >>> 6)] |= 1L << bit;
            }
            if (present) seen++;
        }
        return seen;
    }

    public static void main(String[] args) throws Throwable {
        Harness harness = new Harness(args);
        int[] few = Harness.ints(1, 4096, 500), many = Harness.ints(2, 200_000, 1_000_000), requests = Harness.ints(3, 20_000, 1500);
        String[] files = Harness.words(4, 16, 'a');
        long[] hashes = Harness.longs(5, 8192), bits = new long[1000];

        harness.time("openHashSmall", few.length, () -> count(few));
        harness.time("openHashLarge", many.length, () -> count(many));
        harness.time("bTreeSmall", few.length, () -> distinct(few));
        harness.time("bTreeLarge", many.length, () -> distinct(many));
        harness.time("lruCache", requests.length, () -> cacheMisses(files, requests, 1000));
        harness.time("eventQueueSmall", few.length, () -> simulate(few, 16));
        harness.time("eventQueueLarge", requests.length, () -> simulate(requests, 10_000));
        harness.time("bloomFilter", hashes.length, () -> bloomFilter(hashes, bits));
    }
}
