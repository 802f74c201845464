import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.ref.*;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Points the JDK's tools at its own process. */
public class Main {
    static class Base {
        byte small = -3;
        long wide = 1L << 40;
    }

    static class Marker extends Base {
        char letter = 'q';
        float ratio = 1.5f;
        boolean flag = true;
    }

    static class Held {}

    static final String PID = Long.toString(ProcessHandle.current().pid());
    static final Path SOCKET = Path.of("/tmp/.java_pid" + PID);
    static Marker[] markers = new Marker[1234];
    static int[] large = new int[700_000];
    static short count = 77;
    static volatile int held;

    public static void main(String[] args) throws Exception {
        Files.writeString(Path.of("socket.txt"), SOCKET.toString());
        Arrays.setAll(markers, index -> new Marker());
        Arrays.setAll(large, index -> index * 3);
        deadlock();
        System.out.println("a socket before the first client: " + Files.exists(SOCKET));

        show(tool("jstack", "-l", PID), ".*(deadlock|held by|waiting (to lock monitor|for ownable)|Held\\)|- <.*Nonfair).*");
        System.out.println(PosixFilePermissions.toString(Files.getPosixFilePermissions(SOCKET)));
        show(tool("jmap", "-histo:live", PID), ".*( num|Main\\$Marker).*");
        show(tool("jinfo", "-flag", "ExitOnOutOfMemoryError", PID), ".*");
        Files.write(Path.of("script"), List.of("# a comment", "VM.uptime", "VM.version", "VM.command_line", "VM.flags"));
        show(tool("jcmd", PID, "-f", "script"), "[\\d.]+ s|JDK.*|VM Arguments:|java_command.*|java_class_path.*");

        show(request("jcmd", "help"), "0|The following.*|GC\\.(run|heap_.*|class_histogram)|Thread.print|help");
        show(request("jcmd", "help GC.run"), "0|GC.run|Call.*");
        show(request("jcmd", "Thread.print"), "0|Found.*");
        show(request("jcmd", "GC.class_histogram"), "0|.*Main\\$Marker.*");
        show(request("jcmd", "VM.system_properties"), "0|colour.*");
        show(request("properties"), "0|colour.*");
        show(request("agentProperties"), "0|sun.java.command.*");
        show(request("printflag", "MaxMetaspaceSize"), ".*");
        show(request("printflag", "Nonsense"), ".*");
        show(request("jcmd", "Nonsense"), ".*");
        show(request("jcmd", "GC.run -nonsense"), ".*");
        show(request("jcmd", "GC.heap_dump"), ".*");
        show(request("nonsense"), "-?\\d+|Operation.*");
        show(request("load", "instrument", "false", "missing.jar"), ".*");
        String usage = Runtime.version().feature() < 25 ? "Metaspace       used" : " used ";
        System.out.println(request("jcmd", "GC.heap_info").contains(usage));
        System.out.println(request("jcmd", "VM.classloaders show-classes").matches("(?s).*<bootstrap>.*app.*Main\\$Held.*"));
        WeakReference<Object> weak = new WeakReference<>(new Object());
        System.out.println(request("jcmd", "GC.run").strip() + " cleared: " + weak.refersTo(null));

        show(tool("jmap", "-dump:live,format=b,file=jmap.hprof", PID), "Heap dump.*");
        show(request("jcmd", "GC.heap_dump jmap.hprof"), ".*");
        show(request("jcmd", "GC.heap_dump -overwrite jmap.hprof"), ".*");
        check("jmap.hprof");
        show(request("jcmd", "GC.heap_dump -gz=1 packed.gz"), ".*");
        Files.copy(new java.util.zip.GZIPInputStream(Files.newInputStream(Path.of("packed.gz"))), Path.of("unpacked.hprof"));
        check("unpacked.hprof");
        var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        bean.dumpHeap("bean.hprof", true);
        check("bean.hprof");
        try {
            bean.dumpHeap("bean.hprof", true);
        } catch (IOException e) {
            System.out.println(e);
        }
    }

    static void deadlock() throws InterruptedException {
        Held monitor = new Held();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch ready = new CountDownLatch(1);
        Thread first = daemon("first", () -> {
            synchronized (monitor) {
                ready.countDown();
                while (!lock.isLocked()) {
                    Thread.yield();
                }
                lock.lock();
            }
        });
        ready.await();
        Thread second = daemon("second", () -> {
            lock.lock();
            synchronized (monitor) {
                lock.unlock();
            }
        });
        daemon("holder", () -> hold());
        while (first.getState() != Thread.State.WAITING || second.getState() != Thread.State.BLOCKED) {
            Thread.sleep(1);
        }
    }

    static class OnStack {}

    static void hold() {
        OnStack local = new OnStack();
        while (true) {
            java.util.concurrent.locks.LockSupport.park();
            held = local.hashCode();
        }
    }

    static Thread daemon(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void check(String file) throws IOException {
        Hprof dump = new Hprof(Path.of(file));
        Map<String, Long> statics = dump.statics("Main");
        long[] all = dump.array(statics.get("markers")), numbers = dump.array(statics.get("large"));
        System.out.println(dump.instancesOf("Main$Marker").size() + " of " + all.length + ": " + dump.fields(all[5]));
        System.out.println(statics.get("count") + " " + numbers.length + " " + Arrays.stream(numbers).sum());
        System.out.println("on a stack: " + dump.holder(dump.instancesOf("Main$OnStack").get(0)).startsWith("Main.hold()V"));
        System.out.println("dangling: " + dump.dangling());
    }

    static String tool(String... command) throws Exception {
        command[0] = System.getProperty("java.home") + "/bin/" + command[0];
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes());
        System.out.println("status " + process.waitFor());
        return output;
    }

    static String request(String... words) throws IOException {
        try (SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(SOCKET))) {
            channel.write(ByteBuffer.wrap(("1\0" + String.join("\0", words) + "\0".repeat(5 - words.length)).getBytes()));
            return new String(Channels.newInputStream(channel).readAllBytes());
        }
    }

    /** Prints the lines that match, without what differs between runs. */
    static void show(String output, String pattern) {
        output.lines().filter(line -> line.matches(pattern) && !line.isEmpty()).forEach(line -> System.out.println(
                line.replaceAll("(java):\\d+", "$1").replaceAll("0x\\p{XDigit}+", "ADDRESS").replaceAll("^ *\\d+:|\\[\\d+ bytes.*|^[\\d.]+(?= s$)", "N")
                        .replaceAll("^(N +\\d+) +\\d+", "$1")));
    }
}
