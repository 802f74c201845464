import java.io.ByteArrayOutputStream;
import java.io.PrintStream;

public class Main {
    static String threadSession(String[] launcher, String kind) throws Exception {
        PrintStream usual = System.out;
        ByteArrayOutputStream transcript = new ByteArrayOutputStream();
        System.setOut(new PrintStream(transcript));
        ThreadSession.run(launcher, kind);
        System.setOut(usual);
        return transcript.toString();
    }

    public static void main(String[] launcher) throws Exception {
        Session.run(launcher);
        HotSession.run(launcher);
        String platform = threadSession(launcher, "platform");
        String virtual = Runtime.version().feature() >= 21 ? threadSession(launcher, "virtual") : platform;
        System.out.print(platform + (virtual.equals(platform) ? "" : "but in a virtual thread:\n" + virtual));
    }
}
