// vm-options: -Xmx48m -XX:ParallelGCThreads=4 -XX:-UseDynamicNumberOfGCThreads
// gc-stress-interval: 20000
// verify-heap: true
// jdk: 11
import java.lang.ref.WeakReference;
import java.util.Random;

/** Every collection is shared between four threads, which meet at the same nodes, arrays and references. */
public class ParallelTracing {
    static final class Node {
        final int value;
        final int[] payload;
        final WeakReference<Node> self = new WeakReference<>(this);
        Node neighbour;

        Node(int value) {
            this.value = value;
            payload = new int[value % 97 == 0 ? 700 : 1 + value % 9];
            payload[payload.length - 1] = value;
        }
    }

    public static void main(String[] args) {
        Random random = new Random(1);
        Node[] nodes = new Node[20_000];
        Node[] twins = new Node[nodes.length];
        for (int step = 0; step < 160_000; step++) {
            int index = step < nodes.length ? step : random.nextInt(nodes.length);
            if (nodes[index] != null) {
                nodes[index].neighbour = null;
            }
            nodes[index] = twins[index] = new Node(step);
            nodes[random.nextInt(Math.min(step + 1, nodes.length))].neighbour = nodes[index];
            if (step % 70_000 == 0) {
                System.gc();
            }
        }
        long sum = 0;
        int intact = 0;
        for (int i = 0; i < nodes.length; i++) {
            Node node = nodes[i];
            if (node == twins[i] && node.self.get() == node && node.payload[node.payload.length - 1] == node.value) {
                intact++;
            }
            sum = sum * 31 + (node.neighbour == null ? 0 : node.neighbour.value);
        }
        System.out.println(intact + " " + sum);
    }
}
