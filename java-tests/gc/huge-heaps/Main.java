import java.util.TreeMap;

public class Main {
    public static void main(String[] arguments) {
        TreeMap<Integer, long[]> map = new TreeMap<>();
        for (int i = 0; i < 50_000; i++) {
            map.put(i % 10_000, new long[i % 7 + 1]);
            map.get(i % 10_000)[0] = i;
        }
        System.gc();
        long sum = 0;
        for (long[] value : map.values()) {
            sum += value[0];
        }
        System.out.println((Runtime.getRuntime().maxMemory() >> 30) + " GB: " + sum);
    }
}
