import java.lang.reflect.Field;
import java.nio.file.Path;
import jdk.jfr.*;
import jdk.jfr.consumer.RecordingFile;
import sun.misc.Unsafe;

public class Main {
    static class Note extends Event {
        String text;
    }

    static void note(String text) {
        Note note = new Note();
        note.text = text;
        note.commit();
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            System.out.println(RecordingFile.readAllEvents(Path.of(args[0])).stream().filter(it -> it.getEventType().getName().equals("Main$Note"))
                    .map(it -> it.getString("text") + " in " + it.getStackTrace().getFrames().get(0).getMethod().getName()).toList());
            return;
        }
        // The library describes a class of events to the VM only at its next chunk or flush.
        FlightRecorder.register(Note.class);
        Recording recording = new Recording();
        recording.setToDisk(Boolean.getBoolean("disk"));
        recording.start();
        note("early");
        if (recording.isToDisk()) {
            // It starts another chunk.
            recording.copy(true).close();
        }
        note("last words");
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        ((Unsafe) field.get(null)).putLong(8, 0);
    }
}
