// A virtual thread's waits are recorded whether it leaves its carrier or not, and those in which it cannot are named.
// jdk: 25
// modes: default
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import jdk.jfr.Recording;
import jdk.jfr.consumer.*;

public class VirtualWaits {
    static class Gate {}

    /** The VM's frame under an initialiser pins the thread. */
    static class Slow {
        static {
            LockSupport.parkNanos(1_000_000);
            pause();
        }
    }

    static void pause() {
        Gate gate = new Gate();
        synchronized (gate) {
            try {
                gate.wait(2);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        try (Recording recording = new Recording()) {
            recording.enable("jdk.VirtualThreadPinned").withThreshold(Duration.ZERO);
            recording.enable("jdk.JavaMonitorWait").withThreshold(Duration.ZERO);
            recording.start();
            Thread.ofVirtual().start(VirtualWaits::pause).join();
            Thread.ofVirtual().name("pinned").start(Slow::new).join();
            recording.dump(Path.of("dump.jfr"));
        }
        RecordingFile.readAllEvents(Path.of("dump.jfr")).stream().filter(it -> it.getThread().isVirtual())
                .map(VirtualWaits::describe).filter(it -> it.contains("wait") || it.contains("park")).sorted().forEach(System.out::println);
    }

    static String describe(RecordedEvent event) {
        String what = event.hasField("pinnedReason")
                ? event.getString("blockingOperation") + ", " + event.getString("pinnedReason") + ", on a carrier " + !event.getThread("carrierThread").isVirtual()
                : "waited on " + event.getClass("monitorClass").getName() + " for " + event.getDuration("timeout").toMillis();
        return "'" + event.getThread().getJavaName() + "': " + what;
    }
}
