// With one carrier, virtual threads that block in monitors must give it up. Scoped values and thread dumps follow them.
// jdks: 25
// vm-options: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import support.Check;
import support.Wait;

public class Unpinned {
    static final ScopedValue<String> USER = ScopedValue.newInstance();
    static final CountDownLatch RELEASE = new CountDownLatch(1);
    static final StringBuilder OWNED = new StringBuilder();
    static final int[] AWAITED = {0};

    static Thread start(String name, Thread.State state, Check.Statement body) throws InterruptedException {
        Thread thread = Thread.ofVirtual().name(name).start(() -> ScopedValue.where(USER, name).run(() -> {
            Check.run(USER.get(), body);
            System.out.println("still " + USER.get());
        }));
        Wait.state(thread, state);
        return thread;
    }

    static void own() throws InterruptedException {
        synchronized (OWNED) {
            RELEASE.await();
        }
    }

    static void contend() {
        synchronized (OWNED) {
            OWNED.append("entered");
        }
    }

    static void await() throws InterruptedException {
        synchronized (AWAITED) {
            AWAITED.wait();
        }
    }

    public static void main(String[] args) throws Exception {
        Thread owner = start("owner", Thread.State.WAITING, Unpinned::own);
        Thread contender = start("contender", Thread.State.BLOCKED, Unpinned::contend);
        Thread waiter = start("waiter", Thread.State.WAITING, Unpinned::await);
        start("bystander", Thread.State.TERMINATED, System::gc);
        System.out.println(contender.getStackTrace()[0].getMethodName() + " " + waiter.getStackTrace()[0].getMethodName());

        Path dump = Path.of("dump.txt").toAbsolutePath();
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                .dumpThreads(dump.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
        for (String name : List.of("owner", "contender", "waiter")) {
            Files.readAllLines(dump).stream()
                    .dropWhile(line -> !line.contains('"' + name + '"'))
                    .takeWhile(line -> !line.isEmpty())
                    .filter(line -> !line.contains(" at ") && !line.contains("locked <["))
                    .map(line -> line.replaceAll("#\\d+|@\\p{XDigit}+|\\d{4}-.*", "").trim())
                    .forEach(System.out::println);
        }

        RELEASE.countDown();
        owner.join();
        contender.join();
        synchronized (AWAITED) {
            AWAITED.notify();
        }
        waiter.join();
        System.out.println(OWNED + ", bound here: " + USER.isBound());
    }
}
