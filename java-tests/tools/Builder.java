import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.tools.Diagnostic;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * Builds many programs in one process, each into its own folder.
 *
 * <p>Usage: {@code Builder SOURCE_PATH (SOURCE OUTPUT JAVAC_OPTIONS)...}. A {@code .jasm} file beside a source is
 * assembled first, so that the source can call its classes. This is Java 8, and not every JDK can build the assembler.
 */
public class Builder {
    public static void main(String[] args) throws Exception {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        boolean succeeded = true;
        for (int i = 1; i < args.length; i += 3) {
            String output = args[i + 1];
            Path assembly = Paths.get(args[i].replaceFirst("java$", "jasm"));
            if (Files.exists(assembly)) {
                Method assemble = Class.forName("Assembler").getDeclaredMethod("assemble", Path.class, Path.class);
                assemble.invoke(null, assembly, Paths.get(output));
            }

            List<String> options = new ArrayList<>(Arrays.asList("-encoding", "UTF-8", "-proc:none"));
            options.addAll(Arrays.asList("-sourcepath", args[0], "-cp", output, "-d", output));
            if (!args[i + 2].trim().isEmpty()) {
                options.addAll(Arrays.asList(args[i + 2].trim().split(" +")));
            }
            try (StandardJavaFileManager files = javac.getStandardFileManager(null, null, null)) {
                succeeded &= javac.getTask(null, files, Builder::report, options, null, files.getJavaFileObjects(args[i])).call();
            }
        }
        System.exit(succeeded ? 0 : 1);
    }

    /** Fixtures use deprecated and internal APIs on purpose, so warnings are dropped. */
    private static void report(Diagnostic<?> diagnostic) {
        if (diagnostic.getKind() == Diagnostic.Kind.ERROR) {
            System.err.println(diagnostic);
        }
    }
}
