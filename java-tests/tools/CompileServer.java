import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import javax.tools.ToolProvider;

/**
 * Runs {@code javac} once for each line of standard input, which holds its arguments with a NUL between them.
 *
 * <p>A reply is the length of the rest, the exit status in one byte, and what {@code javac} printed. This is Java 8.
 */
public class CompileServer {
    public static void main(String[] args) throws IOException {
        // With this, the default class path is the current folder, as it is for the command.
        System.setProperty("application.home", System.getProperty("java.home"));
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        DataOutputStream replies = new DataOutputStream(System.out);
        for (String request; (request = requests.readLine()) != null; ) {
            ByteArrayOutputStream printed = new ByteArrayOutputStream();
            // JDK 8 would remember what a jar of the same name held.
            String[] words = ("-XDuseOptimizedZip=false\0" + request).split("\0", -1);
            int status = ToolProvider.getSystemJavaCompiler().run(null, printed, printed, words);
            replies.writeInt(1 + printed.size());
            replies.write(status);
            printed.writeTo(replies);
            replies.flush();
        }
    }
}
