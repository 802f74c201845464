// No address has two names in the perf map, even when code has been freed before more was compiled.
// vm-options: -XX:+PerfMap -Xbatch
// modes: default
// jdk: 11
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TreeMap;

public class PerfMap {
    static int first(int value) {
        return value < 0 ? Integer.toString(value).length() : value * 3;
    }

    static int second(int value) {
        return value < 0 ? Integer.toHexString(value).length() : value * 5;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 1500; i++) first(i);
        first(-1);
        System.gc();
        for (int i = 0; i < 1500; i++) second(i);

        Path map = Path.of("/tmp/perf-" + ProcessHandle.current().pid() + ".map");
        TreeMap<Long, Long> ends = new TreeMap<>();
        int overlaps = 0;
        for (String line : Files.readAllLines(map)) {
            String[] parts = line.split(" ");
            long start = Long.parseLong(parts[0], 16), end = start + Long.parseLong(parts[1], 16);
            var below = ends.lowerEntry(end);
            overlaps += below != null && below.getValue() > start ? 1 : 0;
            ends.put(start, end);
        }
        String names = Files.readString(map);
        Files.delete(map);
        System.out.println("named " + (names.contains("PerfMap::first") && names.contains("PerfMap::second")) + ", overlaps " + overlaps);
    }
}
