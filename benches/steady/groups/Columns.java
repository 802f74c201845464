import java.util.Arrays;

/** The operators of a columnar query engine. An operation is one row. */
public class Columns {
    static final class Table {
        final int rows;
        final int[] dates, customers, selection, chains, buckets;
        final long[] prices, totals;
        final double[] discounts, revenue;
        final byte[] regions;
        final boolean[] nulls;

        Table(int rows) {
            this.rows = rows;
            dates = Harness.ints(1, rows, 2500);
            customers = Harness.ints(2, rows, rows);
            prices = Arrays.stream(Harness.ints(3, rows, 100_000)).asLongStream().toArray();
            discounts = Harness.doubles(4, rows, 0.1);
            regions = Harness.bytes(5, rows);
            nulls = new boolean[rows];
            for (int i = 0; i < rows; i++) nulls[i] = prices[i] % 50 == 0;
            selection = new int[rows];
            chains = new int[rows];
            buckets = new int[Integer.highestOneBit(rows)];
            revenue = new double[rows];
            totals = new long[256];
        }
    }

    /** Two predicates, of which the second narrows the selection of the first. */
    static long filter(Table table, int from, int to, double discount) {
        int[] selection = table.selection;
        int count = 0, kept = 0;
        for (int row = 0; row < table.rows; row++) {
            selection[count] = row;
            count += table.dates[row] >= from & table.dates[row] < to ? 1 : 0;
        }
        for (int i = 0; i < count; i++) {
            if (table.discounts[selection[i]] < discount) selection[kept++] = selection[i];
        }
        long total = 0;
        for (int i = 0; i < kept; i++) total += table.prices[selection[i]];
        return total;
    }

    static void project(Table table, double tax) {
        for (int row = 0; row < table.rows; row++) {
            table.revenue[row] = table.nulls[row] ? 0 : table.prices[row] * (1 - table.discounts[row]) * (1 + tax);
        }
    }

    static long groupByRegion(Table table) {
        Arrays.fill(table.totals, 0);
        for (int row = 0; row < table.rows; row++) {
            if (table.nulls[row]) continue;
            int group = table.regions[row] & 0xff;
            table.totals[group] = Math.addExact(table.totals[group], table.prices[row]);
        }
        return Arrays.hashCode(table.totals);
    }

    /** Chains the rows by customer, and then probes with other keys. */
    static long hashJoin(Table table, int[] probes) {
        Arrays.fill(table.buckets, -1);
        int shift = Integer.numberOfLeadingZeros(table.buckets.length) + 1;
        for (int row = 0; row < table.rows; row++) {
            int bucket = table.customers[row] * 0x9e3779b1 >>> shift;
            table.chains[row] = table.buckets[bucket];
            table.buckets[bucket] = row;
        }
        long total = 0;
        for (int key : probes) {
            for (int row = table.buckets[key * 0x9e3779b1 >>> shift]; row >= 0; row = table.chains[row]) {
                if (table.customers[row] == key) total += table.prices[row];
            }
        }
        return total;
    }

    static long radixSort(int[] keys) {
        int[] from = keys.clone(), to = new int[keys.length];
        for (int shift = 0; shift < 24; shift += 8) {
            int[] starts = new int[257];
            for (int key : from) starts[(key >>> shift & 0xff) + 1]++;
            for (int i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
            for (int key : from) to[starts[key >>> shift & 0xff]++] = key;
            int[] sorted = to;
            to = from;
            from = sorted;
        }
        return from[from.length / 3] * 31L + from[from.length / 2];
    }

    public static void main(String[] args) throws Throwable {
        Harness harness = new Harness(args);
        Table batch = new Table(1024), large = new Table(500_000);
        int[] fewProbes = Harness.ints(6, batch.rows, batch.rows), manyProbes = Harness.ints(7, large.rows, large.rows);

        harness.time("filterSmall", batch.rows, () -> filter(batch, 500, 1500, 0.05));
        harness.time("filterLarge", large.rows, () -> filter(large, 500, 1500, 0.05));
        harness.time("project", batch.rows, () -> project(batch, 0.2), () -> Arrays.hashCode(batch.revenue));
        harness.time("groupBy", large.rows, () -> groupByRegion(large));
        harness.time("hashJoinSmall", batch.rows, () -> hashJoin(batch, fewProbes));
        harness.time("hashJoinLarge", large.rows, () -> hashJoin(large, manyProbes));
        harness.time("radixSort", large.rows, () -> radixSort(large.customers));
    }
}
