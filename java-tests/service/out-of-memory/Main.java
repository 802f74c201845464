import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.*;

/** Runs out of one kind of memory twice, and goes on. */
public class Main {
    public static class Payload {}

    static class Loader extends ClassLoader {
        static Class<?> define(byte[] bytes) {
            return new Loader().defineClass(null, bytes, 0, bytes.length);
        }
    }

    public static void main(String[] args) throws IOException {
        Runtime.getRuntime().addShutdownHook(new Thread(Main::hook));
        byte[] payload = Main.class.getResourceAsStream("Main$Payload.class").readAllBytes();
        System.out.println("started");
        for (int round = 0; round < 2; round++) {
            List<Object> kept = new ArrayList<>();
            try {
                while (true) {
                    kept.add(switch (args[0]) {
                        case "heap" -> new byte[1 << 20];
                        case "direct" -> ByteBuffer.allocateDirect(1 << 20);
                        default -> Loader.define(payload);
                    });
                }
            } catch (OutOfMemoryError e) {
                boolean hadRoom = kept.size() >= 3;
                kept.clear();
                System.gc();
                System.out.println(e + ", after some room: " + hadRoom);
            }
        }
        // Classes that nothing keeps are unloaded to make room.
        for (int count = args[0].equals("classes") ? 20_000 : 0; count > 0; count--) {
            Loader.define(payload);
        }
    }

    static void hook() {
        System.out.println("hook");
    }
}
