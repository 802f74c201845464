import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;

/** Searches and ranks, over graphs of objects and of arrays. An operation is one edge. */
public class Graphs {
    private static final int DEGREE = 8;

    record Edge(Vertex to, int length) {}

    static final class Vertex {
        final List<Edge> edges = new ArrayList<>();
        long distance;
    }

    record Visit(Vertex vertex, long distance) implements Comparable<Visit> {
        public int compareTo(Visit other) {
            return Long.compare(distance, other.distance);
        }
    }

    /** The edges of vertex {@code v} are from {@code starts[v]} up to {@code starts[v + 1]}. */
    record Compact(int size, int[] starts, int[] targets) {
        static Compact random(int size) {
            int[] starts = Harness.ints(1, size + 1, DEGREE);
            Arrays.setAll(starts, v -> v == 0 || v == size ? v * DEGREE : v * DEGREE - starts[v]);
            return new Compact(size, starts, Harness.ints(2, size * DEGREE, size));
        }

        Vertex[] toObjects() {
            Vertex[] vertices = new Vertex[size];
            Arrays.setAll(vertices, v -> new Vertex());
            for (int v = 0; v < size; v++) {
                for (int edge = starts[v]; edge < starts[v + 1]; edge++) vertices[v].edges.add(new Edge(vertices[targets[edge]], 1 + edge % 97));
            }
            return vertices;
        }
    }

    static long breadthFirst(Compact graph) {
        int[] depths = new int[graph.size];
        Arrays.fill(depths, -1);
        depths[0] = 0;
        Queue<Integer> queue = new ArrayDeque<>(List.of(0));
        long total = 0;
        while (!queue.isEmpty()) {
            int v = queue.remove();
            for (int edge = graph.starts[v]; edge < graph.starts[v + 1]; edge++) {
                int target = graph.targets[edge];
                if (depths[target] >= 0) continue;
                total += depths[target] = depths[v] + 1;
                queue.add(target);
            }
        }
        return total;
    }

    static long shortestPaths(Vertex[] vertices) {
        for (Vertex vertex : vertices) vertex.distance = Long.MAX_VALUE;
        Queue<Visit> queue = new PriorityQueue<>();
        queue.add(new Visit(vertices[0], vertices[0].distance = 0));
        long total = 0;
        for (Visit visit; (visit = queue.poll()) != null; ) {
            if (visit.distance > visit.vertex.distance) continue;
            total += visit.distance;
            for (Edge edge : visit.vertex.edges) {
                long distance = visit.distance + edge.length;
                if (distance < edge.to.distance) queue.add(new Visit(edge.to, edge.to.distance = distance));
            }
        }
        return total;
    }

    static long pageRank(Compact graph, int rounds) {
        double[] ranks = new double[graph.size], next = new double[graph.size];
        Arrays.fill(ranks, 1.0 / graph.size);
        for (int round = 0; round < rounds; round++) {
            for (int v = 0; v < graph.size; v++) {
                double share = ranks[v] / (graph.starts[v + 1] - graph.starts[v]);
                for (int edge = graph.starts[v]; edge < graph.starts[v + 1]; edge++) next[graph.targets[edge]] += share;
            }
            for (int v = 0; v < graph.size; v++) {
                ranks[v] = 0.15 / graph.size + 0.85 * next[v];
                next[v] = 0;
            }
        }
        return Double.doubleToLongBits(ranks[1]);
    }

    public static void main(String[] args) throws Throwable {
        Harness harness = new Harness(args);
        Compact small = Compact.random(500), large = Compact.random(50_000);
        Vertex[] few = small.toObjects(), many = large.toObjects();

        harness.time("breadthFirst", large.targets.length, () -> breadthFirst(large));
        harness.time("shortestPathsSmall", small.targets.length, () -> shortestPaths(few));
        harness.time("shortestPathsLarge", large.targets.length, () -> shortestPaths(many));
        harness.time("pageRank", 4L * large.targets.length, () -> pageRank(large, 4));
    }
}
