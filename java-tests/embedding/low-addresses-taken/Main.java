import java.util.Map;
import java.util.TreeMap;

public class Main {
    static void run() {
        Map<Comparable<?>, Object> latest = new TreeMap<>();
        int missing = 0;
        for (int i = 0; i < 1_000_000; i++) {
            missing += latest.put(i % 5000, i % 7 == 0 ? null : new long[4]) == null ? 1 : 0;
        }
        System.out.println(latest.size() + " " + missing);
    }
}
