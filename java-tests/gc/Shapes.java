// vm-options: -Xmx96m
// gc-stress-interval: 20000
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import support.Wait;

/** Heaps that are awkward to collect: very long lists, very large arrays, fragmentation, and many allocating threads. */
public class Shapes {
    static final class Node {
        Node next;
        int value;
    }

    static long longList() {
        Node head = null;
        for (int i = 0; i < 600_000; i++) {
            Node node = new Node();
            node.next = head;
            node.value = i;
            head = node;
        }
        System.gc();
        long sum = 0;
        for (; head != null; head = head.next) {
            sum += head.value;
        }
        return sum;
    }

    /** Many heaps' worth of arrays in all sizes; each must arrive zeroed and keep its ends. */
    static int largeArrays() {
        byte[][] kept = new byte[6][];
        int faults = 0;
        for (int i = 0; i < 240; i++) {
            byte[] fresh = new byte[(1 << (6 + i * 7 % 18)) + i];
            for (int at = 0; at < fresh.length; at += 4093) {
                faults += fresh[at];
            }
            Arrays.fill(fresh, 0, 64, (byte) 1);
            for (int at = 0; at < fresh.length; at += 4093) {
                fresh[at] = 1;
            }
            fresh[fresh.length - 1] = 1;
            byte[] old = kept[i % kept.length];
            faults += old == null || old[0] == 1 && old[old.length - 1] == 1 ? 0 : 1;
            kept[i % kept.length] = fresh;
        }
        return faults;
    }

    /** Fits only if the survivors are moved together. */
    static int afterFragmentation() {
        long[][] pieces = new long[6000][];
        for (int i = 0; i < pieces.length; i++) {
            pieces[i] = new long[1000];
        }
        System.gc();
        for (int i = 0; i < pieces.length; i++) {
            if (i % 10 != 0) pieces[i] = null;
        }
        Object[] huge = new Object[10_000_000];
        huge[huge.length - 1] = new int[] {7};
        System.gc();
        return ((int[]) huge[huge.length - 1])[0] + pieces[10].length;
    }

    static WeakReference<Node> cycle() {
        Node node = new Node();
        node.next = new Node();
        node.next.next = node;
        return new WeakReference<>(node);
    }

    public static void main(String[] args) throws Exception {
        System.out.println("long list: " + longList());
        System.out.println("faults in large arrays: " + largeArrays());
        System.out.println("after fragmentation: " + afterFragmentation());
        WeakReference<Node> cycle = cycle();
        System.out.println("cycle collected: " + Wait.collected(() -> cycle.refersTo(null)));

        // The limit on direct memory is the heap's, so this needs cleaners to run.
        for (int i = 0; i < 30; i++) {
            ByteBuffer.allocateDirect(8 << 20).put(0, (byte) 1);
        }

        Wait.inParallel(4, () -> {
            int[][] window = new int[256][];
            for (int i = 0; i < 40_000; i++) {
                int[] old = window[i % 256];
                if (old != null && old[old.length - 1] != i - 256) throw new AssertionError("corrupt at " + i);
                int[] fresh = window[i % 256] = new int[1 + i % 400];
                fresh[fresh.length - 1] = i;
            }
        });
        Runtime runtime = Runtime.getRuntime();
        long max = runtime.maxMemory(), free = runtime.freeMemory(), total = runtime.totalMemory();
        System.out.println("sizes: " + (max > 64 << 20) + " " + (max <= 96 << 20) + " " + (free <= total && total <= max));
    }
}
