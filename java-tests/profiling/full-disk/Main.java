import java.nio.file.Path;
import jdk.jfr.Event;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;

public class Main {
    static class Note extends Event {
        String text;
    }

    static void note(String text) {
        Note note = new Note();
        note.text = text;
        note.commit();
    }

    static void record(String name, int megabytes) throws Exception {
        try (Recording recording = new Recording()) {
            recording.start();
            for (int i = 0; i < 5 * megabytes; i++) {
                note("x".repeat(200_000));
            }
            note(name);
            recording.stop();
            recording.dump(Path.of(name));
        }
        boolean isThere = RecordingFile.readAllEvents(Path.of(name)).stream().anyMatch(it -> it.getString("text").equals(name));
        System.out.println(name + " can be read, and has its last event: " + isThere);
    }

    public static void main(String[] args) throws Exception {
        record("large", 6);
        record("small", 0);
    }
}
