// vm-options: -Xmx32m
// gc-stress-interval: 3000
// verify-heap: true
// jdks: 8 11 17 21 25
import static support.Check.*;

import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.Map;

/** Objects stay whole wherever their only reference is: locals, operands, arguments, statics, exceptions, old objects. */
public class Roots {
    static Object sink;
    static int[] onlyStatic;

    static class Cell implements Cloneable {
        long before = -1;
        Object value;

        Cell copy() throws CloneNotSupportedException { return (Cell) clone(); }
    }

    static class Carrier extends RuntimeException {
        final int[] load;

        Carrier(int[] load) {
            super(null, null, false, false);
            this.load = load;
        }
    }

    static int[] box(int value) {
        sink = new byte[600];
        return new int[] {value};
    }

    static int many(int[] a, long skip, int[] b, int[] c, double also, int[] d, int[] e, int[] f, int[] g, int[] h) {
        sink = box(0);
        return a[0] + 2 * b[0] + 3 * c[0] + 4 * d[0] + 5 * e[0] + 6 * f[0] + 7 * g[0] + 8 * h[0];
    }

    static int unwinding(int depth) {
        int[] mine = box(depth);
        try {
            if (depth == 0) throw new Carrier(box(100));
            return unwinding(depth - 1);
        } finally {
            sink = box(mine[0]);
        }
    }

    public static void main(String[] args) throws Exception {
        hot("operands and arguments", () -> many(box(1), 0, box(2), box(3), 0, box(4), box(5), box(6), box(7), box(8)));
        hot("array under construction", () -> new int[][] {box(1), box(2), box(3)});
        hot("element being updated", () -> box(5)[0] += box(6)[0]);
        hot("static", () -> {
            onlyStatic = box(3);
            return box(4)[0] + onlyStatic[0];
        });
        hot("exception in flight", () -> {
            try {
                return unwinding(2);
            } catch (Carrier e) {
                return e.load;
            }
        });
        heat(3000);

        Cell[] cells = new Cell[500];
        Arrays.setAll(cells, i -> new Cell());
        Object[] stored = new Object[5000], copied = new Object[5000];
        Map<Object, Integer> identities = new IdentityHashMap<>();
        for (int i = 0; i < cells.length; i++) {
            identities.put(cells[i], i);
        }
        String interned = new StringBuilder("only ").append("here").toString().intern();
        System.gc();

        long sum = 0;
        for (int i = 0; i < 30_000; i++) {
            Cell cell = cells[i * 7 % cells.length];
            int slot = i * 131 % stored.length;
            if (cell.value != null) sum += ((int[]) cell.copy().value)[0];
            if (stored[slot] != null) sum += ((int[]) stored[slot])[0] + ((int[]) copied[slot])[0];
            cell.value = box(i);
            stored[slot] = box(i + 1);
            System.arraycopy(new Object[] {box(i + 2)}, 0, copied, slot, 1);
        }
        System.out.println("old to young: " + sum);

        int found = 0;
        for (int i = 0; i < cells.length; i++) {
            found += identities.get(cells[i]) == i ? 1 : 0;
        }
        System.out.println("identity hashes kept: " + found);
        System.out.println("interned: " + (interned == "only ".concat("here").intern()));
    }
}
