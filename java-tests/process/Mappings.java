// vm-options: -Xmx256m -Xlog:disable
// modes: default
// jdk: 11
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;

/** A thread takes two mappings, and a process that has run out of them can still collect and go on. */
public class Mappings {
    static Object[] live = new Object[1_000_000];

    static long mappings() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).size();
    }

    public static void main(String[] args) throws Exception {
        int threads = 1000;
        CountDownLatch started = new CountDownLatch(threads), end = new CountDownLatch(1);
        long before = mappings();
        for (int i = 0; i < threads; i++) {
            support.Wait.start("waiter", () -> {
                started.countDown();
                end.await();
            });
        }
        started.await();
        // The C library adds a few for its arenas.
        System.out.println("under three for each thread: " + (mappings() - before < 3 * threads));
        end.countDown();

        // Enough for a marking to want helpers.
        for (int i = 0; i < live.length; i++) live[i] = new int[2];
        System.gc();
        try (FileChannel channel = FileChannel.open(Files.write(Path.of("page"), new byte[4096]))) {
            // At the usual limit of 65,530 the library collects, and tries again.
            for (int i = 0; i < 70_000; i++) channel.map(FileChannel.MapMode.READ_ONLY, 0, 4096);
        }
        System.out.println("mapped them all");
    }
}
