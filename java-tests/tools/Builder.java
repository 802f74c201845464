import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.tools.Diagnostic;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * Builds many programs in one process, each into its own folder.
 *
 * <p>Usage: {@code Builder SOURCE_PATH (SOURCE OUTPUT JAVAC_OPTIONS)...}. A {@code .jasm} file beside a source is
 * assembled first, so that the source can call its classes.
 */
public class Builder {
    public static void main(String[] args) throws IOException {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        boolean succeeded = true;
        for (int i = 1; i < args.length; i += 3) {
            Path source = Path.of(args[i]);
            String output = args[i + 1];
            Path assembly = Path.of(args[i].replaceFirst("java$", "jasm"));
            if (Files.exists(assembly)) {
                Assembler.assemble(assembly, Path.of(output));
            }

            List<String> options = new ArrayList<>(List.of("-encoding", "UTF-8", "-proc:none"));
            options.addAll(List.of("-sourcepath", args[0], "-cp", output, "-d", output));
            if (!args[i + 2].isBlank()) {
                options.addAll(List.of(args[i + 2].trim().split(" +")));
            }
            try (StandardJavaFileManager files = javac.getStandardFileManager(null, null, null)) {
                var sources = files.getJavaFileObjects(source);
                succeeded &= javac.getTask(null, files, Builder::report, options, null, sources).call();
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
