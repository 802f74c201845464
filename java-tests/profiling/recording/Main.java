import java.io.FileOutputStream;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import javax.management.ObjectName;

public class Main {
    static class Gate {}

    static class Loaded {}

    static class Unloaded {}

    static void loadAndDrop() throws Exception {
        new URLClassLoader(new URL[] {Path.of("out").toUri().toURL()}, null).loadClass("Main$Unloaded");
    }

    static Object sink;

    static long mix(long value) {
        for (int i = 0; i < 1000; i++) {
            value = value * 31 + (value >>> 7);
        }
        return value;
    }

    /** When `mix` is inlined, its loop has no safepoint. */
    static long crunch() {
        long value = 1;
        var threads = ManagementFactory.getThreadMXBean();
        for (long end = threads.getCurrentThreadCpuTime() + 500_000_000; threads.getCurrentThreadCpuTime() < end; ) {
            for (int i = 0; i < 1000; i++) {
                value = mix(value);
            }
        }
        return value;
    }

    static void hoard() {
        for (int i = 0; i < 300_000; i++) {
            sink = new long[100];
        }
    }

    static void deep(int depth) throws Exception {
        if (depth > 0) {
            deep(depth - 1);
        } else {
            Thread.sleep(43);
        }
    }

    static void waits() throws Exception {
        Gate gate = new Gate();
        Thread contender = new Thread(() -> {
            synchronized (gate) {
                sink = gate;
            }
        }, "contender");
        synchronized (gate) {
            gate.wait(41);
            contender.start();
            while (contender.getState() != Thread.State.BLOCKED) {
                Thread.onSpinWait();
            }
            long start;
            do {
                start = System.nanoTime();
                LockSupport.parkNanos(gate, 42_000_000);
            } while (System.nanoTime() - start < 42_000_000);
        }
        contender.join();
        deep(40);
    }

    static String command(String operation, String... options) throws Exception {
        return (String) ManagementFactory.getPlatformMBeanServer().invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"),
                operation, new Object[] {options}, new String[] {String[].class.getName()});
    }

    /** The first exceptions of the program are made with hardly any stack left. */
    static void overflow() {
        try {
            overflow();
        } catch (StackOverflowError error) {
            sink = new Error();
        }
    }

    public static void main(String[] args) throws Exception {
        overflow();
        Thread worker = new Thread(() -> {
            sink = crunch();
            hoard();
        }, "worker");
        worker.start();
        worker.join();
        waits();
        loadAndDrop();
        System.gc();
        sink = new Loaded();
        sink = new IllegalStateException("made here");

        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        Process start = new ProcessBuilder(jcmd, "" + ProcessHandle.current().pid(), "JFR.start", "name=second", "settings=none",
                "+jdk.FileWrite#enabled=true", "+jdk.FileWrite#threshold=0ms").start();
        System.out.println(new String(start.getInputStream().readAllBytes()).contains("Started recording 2"));
        try (FileOutputStream file = new FileOutputStream("written")) {
            file.write(new byte[123]);
        }
        System.out.println(command("jfrCheck").lines().filter(line -> line.endsWith("(running)")).count());
        System.out.println(command("jfrStop", "name=third").lines().findFirst().get());
        System.out.println(command("jfrStop", "name=second", "filename=command.jfr").startsWith("Stopped recording"));
    }
}
