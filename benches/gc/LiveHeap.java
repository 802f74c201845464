/** A cache of small trees whose entries are replaced at random, amid short-lived garbage. Arguments: scale, live MB. */
public class LiveHeap {
    private static final int DEPTH = 6;
    /** 63 nodes of 24 bytes. */
    private static final int TREE_BYTES = 1512;

    record Node(Node left, Node right, int value) {
        static Node tree(int depth, int value) {
            return depth == 0 ? null : new Node(tree(depth - 1, value + 1), tree(depth - 1, value + 2), value);
        }
    }

    static Node request;

    public static void main(String[] args) {
        int scale = args.length > 0 ? Integer.parseInt(args[0]) : 100;
        long megabytes = args.length > 1 ? Long.parseLong(args[1]) : 100;
        Node[] cache = new Node[(int) ((megabytes << 20) / TREE_BYTES)];
        for (int i = 0; i < cache.length; i++) {
            cache[i] = Node.tree(DEPTH, i);
        }
        System.out.println("built");

        long random = 1;
        long checksum = 0;
        for (long step = 2L * cache.length * scale / 100; step > 0; step--) {
            for (int i = 0; i < 10; i++) {
                request = Node.tree(DEPTH, i);
            }
            random = random * 6364136223846793005L + 1442695040888963407L;
            int index = (int) ((random >>> 33) % cache.length);
            checksum = checksum * 31 + cache[index].left.right.value + request.right.value;
            cache[index] = Node.tree(DEPTH, (int) step);
        }
        System.out.println(checksum);
    }
}
