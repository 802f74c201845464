// With three quarters of the heap alive and all of it being replaced, the process grows by no more than -Xmx, and an
// eighth for the collector's tables and the compiler. HotSpot promises no such bound.
// vm-options: -Xmx256m
// modes: default
// jdk: 11
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

public class ResidentLimit {
    static volatile Object sink;

    static long peakMegabytes() throws IOException {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("VmHWM")) {
                return Long.parseLong(line.replaceAll("\\D", "")) >> 10;
            }
        }
        throw new AssertionError("no peak");
    }

    public static void main(String[] arguments) throws IOException {
        long before = peakMegabytes();
        Object[] live = new Object[195_000];
        for (int i = 0; i < 4 * live.length; i++) {
            live[i % live.length] = new byte[1000];
            sink = new byte[500];
        }
        long growth = peakMegabytes() - before;
        System.out.println(growth <= 256 + 32 ? "within the limit" : "grew by " + growth + " MB");
    }
}
