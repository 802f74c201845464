import java.util.*;
import java.util.regex.*;

public class Main {
    static Object sink;

    static String tool(String name, String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/" + name, "-J-XX:TieredStopAtLevel=1"));
        command.addAll(List.of(arguments));
        return new String(new ProcessBuilder(command).start().getInputStream().readAllBytes());
    }

    static Map<String, Double> jstat(String option) throws Exception {
        String[] lines = tool("jstat", option, "" + ProcessHandle.current().pid()).strip().split("\n");
        String[] names = lines[0].strip().split(" +");
        String[] values = lines[1].strip().split(" +");
        Map<String, Double> row = new HashMap<>();
        for (int i = 0; i < names.length; i++) {
            row.putIfAbsent(names[i], values[i].equals("-") ? Double.NaN : Double.parseDouble(values[i]));
        }
        return row;
    }

    public static void main(String[] args) throws Exception {
        Map<String, Double> before = jstat("-gc");
        for (int i = 0; i < 500_000; i++) {
            sink = new long[100];
        }
        sink = new byte[50 << 20];
        System.gc();
        while (jstat("-gc").get("FGC").equals(before.get("FGC"))) {
            Thread.sleep(10);
        }
        // That row may have been read while the counters were being written.
        Map<String, Double> after = jstat("-gc");
        for (String column : List.of("YGC", "FGC", "GCT")) {
            System.out.println(column + " grew " + (after.get(column) > before.get(column)));
        }
        System.out.println("the array is old " + (after.get("OU") > 50 << 10) + ", within " + (after.get("OU") <= after.get("OC")));
        System.out.println("classes " + (jstat("-class").get("Loaded") > 400));

        String summary = tool("jcmd", "" + ProcessHandle.current().pid(), "VM.native_memory", "summary", "scale=MB");
        Matcher heap = Pattern.compile("Java Heap \\(reserved=(\\d+)MB, committed=(\\d+)MB").matcher(summary);
        System.out.println(heap.find() + " " + heap.group(1) + " " + (Integer.parseInt(heap.group(2)) >= 50));
    }
}
