import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

public class Main {
    static Instrumentation instrumentation;
    static volatile boolean isSpinning, isDumped;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static int descend(int depth, Runnable innermost) {
        if (depth == 0) {
            innermost.run();
            return 0;
        }
        return descend(depth - 1, innermost) + 1;
    }

    static Thread hold(char filler, int depth, Runnable innermost) {
        return Thread.startVirtualThread(() -> {
            byte[] held = new byte[200];
            Arrays.fill(held, (byte) filler);
            descend(depth, innermost);
            System.out.print(held[0] == filler ? "" : "changed");
        });
    }

    /** An array's record has its id 17 bytes before its elements. The root of a Java frame is the byte 3, and then the id. */
    static boolean hasRoot(String dump, char filler) {
        int elements = dump.indexOf("\b" + String.valueOf(filler).repeat(200)) + 1;
        return dump.contains("\3" + dump.substring(elements - 17, elements - 9));
    }

    static void awaitParked(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
    }

    static void dump() throws Exception {
        awaitParked(hold('p', 0, LockSupport::park));
        awaitParked(hold('d', 3000, LockSupport::park));
        awaitParked(hold('o', 0, () -> {
            for (int i = 0; i < 100; i++) {
                Thread.yield();
            }
            LockSupport.park();
        }));
        hold('m', 3000, () -> {
            Thread.yield();
            isSpinning = true;
            while (!isDumped) {
                Thread.onSpinWait();
            }
        });
        while (!isSpinning) {
            Thread.sleep(1);
        }
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap("heap.hprof", true);
        isDumped = true;
        String dump = Files.readString(Path.of("heap.hprof"), StandardCharsets.ISO_8859_1);
        System.out.println("parked " + hasRoot(dump, 'p') + ", deep " + hasRoot(dump, 'd') + ", after many yields "
                + hasRoot(dump, 'o') + ", mounted " + hasRoot(dump, 'm'));
    }

    static class Versioned {
        static String name() {
            return "first";
        }

        static String describe(int depth, Runnable innermost) {
            if (depth == 0) {
                innermost.run();
                return "first";
            }
            String inner = describe(depth - 1, innermost);
            return depth % 50 == 0 ? inner.concat(" first/").concat(name()) : inner;
        }
    }

    static void redefine() throws Exception {
        Runnable[] idle = {() -> {}, () -> {}, () -> {}};
        for (int i = 0; i < 3000; i++) {
            Versioned.describe(50, idle[i % 3]);
        }
        Thread.sleep(60);
        Thread thread = Thread.startVirtualThread(() -> System.out.println(Versioned.describe(200, LockSupport::park)));
        awaitParked(thread);
        String bytes = Files.readString(Path.of("out/Main$Versioned.class"), StandardCharsets.ISO_8859_1);
        byte[] changed = bytes.replace("first", "later").getBytes(StandardCharsets.ISO_8859_1);
        instrumentation.redefineClasses(new ClassDefinition(Versioned.class, changed));
        System.gc();
        LockSupport.unpark(thread);
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        dump();
        redefine();
    }
}
