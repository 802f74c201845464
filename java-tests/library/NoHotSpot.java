import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.Deflater;

/** The JDK's native libraries all link against libjvm.so, and loading them must not bring in HotSpot's. */
public class NoHotSpot {
    public static void main(String[] args) throws Exception {
        new Deflater().end();
        InetAddress.getLoopbackAddress();
        List<String> mapped = Files.readAllLines(Path.of("/proc/self/maps"));
        for (String library : new String[] {"libjava.so", "libnet.so", "libnio.so", "libzip.so"}) {
            System.out.println(library + " is mapped: " + mapped.stream().anyMatch(line -> line.endsWith("/" + library)));
        }
        System.out.println("HotSpot is mapped: " + mapped.stream().anyMatch(line -> line.matches(".*/lib/[^/]+/libjvm\\.so")));
    }
}
