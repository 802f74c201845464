import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

public class Main {
    static Instrumentation tool;

    interface Action {
        void run() throws Exception;
    }

    public static void premain(String options, Instrumentation instrumentation) {
        tool = instrumentation;
    }

    public static void main(String[] versions) throws Exception {
        for (String version : versions) redefine(version, read("versions/" + version + "/Target"));
        byte[] same = read("versions/same/Target");
        redefine("empty", new byte[0]);
        redefine("cut", Arrays.copyOf(same, same.length - 3));
        redefine("future", replace(same, "\u00be\0\0\0\u003d", "\u00be\0\0\0\u007f"));
        redefine("other name", read("out/Bystander"));
        // iconst_2, ireturn becomes aconst_null, ireturn.
        redefine("unverifiable", replace(same, "\u0005\u00ac", "\u0001\u00ac"));

        Runnable lambda = () -> {};
        for (Class<?> fixed : new Class<?>[] {int.class, Target[].class, lambda.getClass()}) {
            attempt("redefine", () -> tool.redefineClasses(new ClassDefinition(fixed, same)));
            attempt("retransform", () -> tool.retransformClasses(Target.class, fixed));
        }
        attempt("null", () -> tool.retransformClasses(Target.class, null));
        attempt("initialise", () -> new Broken());
        attempt("failed class", () -> tool.retransformClasses(Broken.class));
    }

    static void redefine(String label, byte[] bytes) throws Exception {
        byte[] bystander = read("out/Bystander");
        ClassDefinition changed = new ClassDefinition(Bystander.class, replace(bystander, "before", "after!"));
        attempt(label, () -> tool.redefineClasses(changed, new ClassDefinition(Target.class, bytes)));
        System.out.println("  " + Bystander.text() + " " + Target.value());
        tool.redefineClasses(new ClassDefinition(Bystander.class, bystander));
    }

    static void attempt(String label, Action action) {
        try {
            action.run();
            System.out.println(label + ": accepted");
        } catch (Throwable e) {
            System.out.println(label + ": " + e);
        }
    }

    static byte[] read(String name) throws Exception {
        return Files.readAllBytes(Path.of(name + ".class"));
    }

    static byte[] replace(byte[] bytes, String from, String to) {
        return new String(bytes, StandardCharsets.ISO_8859_1).replace(from, to).getBytes(StandardCharsets.ISO_8859_1);
    }
}

class Bystander {
    static String text() {
        return "before";
    }
}

class Broken {
    static int value = Integer.parseInt("no number");
}
