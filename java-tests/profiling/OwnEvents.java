// A program's own events, from the API to the file and back. The output is fixed, as HotSpot now and then loses the stack of an
// event while it starts a chunk.
// modes: default
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import jdk.jfr.*;
import jdk.jfr.consumer.*;

public class OwnEvents {
    static final String POOLED = "long enough for the library's pool of strings ";

    @Name("test.Values")
    static class Values extends Event {
        // The class is registered in time for its own initialiser.
        static final EventType TYPE = EventType.getEventType(Values.class);
        boolean z = true;
        byte b = -1;
        char c = '\uffff';
        short s = -2;
        int i = -3;
        long j = Long.MIN_VALUE + 1;
        float f = 1.5f;
        double d = -2.5;
        String text;
        Class<?> type = int[][].class;
        Thread other;
    }

    abstract static class Base extends Event {
        int number;
    }

    static class Step extends Base {
        String text;
    }

    @Registered(false)
    abstract static class Quiet extends Event {}

    static class Unregistered extends Quiet {}

    static void step(int number, String text) {
        Step step = new Step();
        step.number = number;
        step.text = text;
        step.commit();
    }

    static List<RecordedEvent> read(Recording recording) throws Exception {
        Path file = Path.of("dump.jfr");
        recording.dump(file);
        List<RecordedEvent> events = RecordingFile.readAllEvents(file);
        Files.delete(file);
        return events;
    }

    static String top(RecordedEvent event) {
        return event.getStackTrace().getFrames().get(0).getMethod().getName();
    }

    static volatile boolean mustStop;

    /** The loop is compiled, with the empty `commit` inlined, before any recorder exists. */
    static void loopThatIsRunningAlready() throws Exception {
        AtomicInteger rounds = new AtomicInteger();
        Thread loop = new Thread(() -> {
            while (!mustStop) {
                if (new Step().isEnabled()) {
                    step(7, null);
                    return;
                }
                rounds.lazySet(Math.min(rounds.get() + 1, 1_000_000));
            }
        });
        loop.start();
        while (rounds.get() < 1_000_000) {
            Thread.sleep(10);
        }
        System.out.println("recorder made early " + FlightRecorder.isInitialized());
        try (Recording recording = new Recording()) {
            recording.start();
            loop.join(30_000);
            mustStop = true;
            System.out.println("running loop " + read(recording).stream().map(it -> it.getInt("number")).toList());
        }
    }

    static void values() throws Exception {
        try (Recording recording = new Recording()) {
            recording.start();
            Values values = new Values();
            values.text = "\ud800 " + "x".repeat(300_000);
            CountDownLatch committed = new CountDownLatch(1);
            values.other = new Thread(new ThreadGroup("<group>"), () -> {
                while (committed.getCount() > 0) {
                    Thread.yield();
                }
            }, "other");
            values.other.start();
            values.commit();
            committed.countDown();
            new Unregistered().commit();
            for (RecordedEvent event : read(recording)) {
                System.out.print(Values.TYPE.getName() + " in " + top(event) + " on " + event.getThread().getJavaName());
                for (String field : "z b s i j f d".split(" ")) {
                    System.out.print(" " + event.getValue(field));
                }
                RecordedThread other = event.getThread("other");
                System.out.println(" " + (int) event.getChar("c") + " " + event.getString("text").equals(values.text) + " "
                        + event.getClass("type").getName() + " " + other.getJavaName() + " " + other.getThreadGroup().getName());
            }
        }
    }

    /**
     * Each chunk must have the constants of its own events. A dump starts a new one. The threads share no string, as the
     * library lets one thread use a string's number before another has recorded it.
     */
    static void manyThreadsAndChunks() throws Exception {
        try (Recording recording = new Recording()) {
            recording.start();
            List<Thread> threads = new ArrayList<>();
            for (int index = 0; index < 4; index++) {
                threads.add(new Thread(() -> {
                    for (int number = 0; number < 3000; number++) {
                        step(number, POOLED + number / 1000 + " of " + Thread.currentThread().getName());
                        if (number % 1000 == 500) {
                            recording.copy(true).close();
                        }
                    }
                }, "writer " + index));
                threads.get(index).start();
            }
            for (Thread thread : threads) {
                thread.join();
            }
            Map<String, Integer> counts = new TreeMap<>();
            for (RecordedEvent event : read(recording)) {
                counts.merge(event.getThread().getJavaName() + " " + top(event) + " " + event.getString("text"), 1, Integer::sum);
            }
            counts.forEach((key, count) -> System.out.println(key + ": " + count));
        }
    }

    /** Events are dropped, the last one too, while the recorder's thread gets no time. */
    static boolean memoryKeepsOnlyTheLatest() throws Exception {
        try (Recording recording = new Recording()) {
            recording.setToDisk(false);
            recording.start();
            String filler = "y".repeat(140_000);
            for (int number = 0; number < 200; number++) {
                step(number, filler);
                Thread.sleep(1);
            }
            Thread.sleep(200);
            step(-1, POOLED);
            List<RecordedEvent> events = read(recording);
            if (events.size() >= 150 || !events.stream().allMatch(it -> top(it).equals("step"))) {
                System.out.println("in memory are too many events, or damaged ones: " + events.size());
            }
            return events.stream().anyMatch(it -> POOLED.equals(it.getString("text")));
        }
    }

    static void streaming() throws Exception {
        CountDownLatch seen = new CountDownLatch(2);
        try (RecordingStream stream = new RecordingStream()) {
            stream.onEvent(Step.class.getName(), event -> {
                System.out.println("streamed " + event.getString("text") + top(event));
                seen.countDown();
            });
            stream.startAsync();
            step(1, POOLED);
            step(2, POOLED);
            seen.await();
        }
    }

    public static void main(String[] args) throws Exception {
        loopThatIsRunningAlready();
        values();
        manyThreadsAndChunks();
        System.out.println("in memory is the latest " + (memoryKeepsOnlyTheLatest() || memoryKeepsOnlyTheLatest() || memoryKeepsOnlyTheLatest()));
        streaming();
    }
}
