import java.lang.instrument.*;
import java.nio.file.*;
import java.util.*;

public class Main {
    static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** Calls often enough to be compiled with what it assumes about the classes. */
    static String describe(Base base) {
        String text = null;
        for (int i = 0; i < 3000; i++) {
            try {
                text = base.name() + " " + base.value() + " " + ((Runnable) base).equals(null);
            } catch (LinkageError e) {
                return e.getClass().getName();
            }
        }
        return text;
    }

    public static void main(String[] args) throws Exception {
        Target target = new Target();
        for (int version = 0; version <= 8; version++) {
            try {
                instrumentation.redefineClasses(new ClassDefinition(Target.class, Files.readAllBytes(Path.of("versions/" + version + "/Target.class"))));
                TreeSet<String> members = new TreeSet<>();
                Arrays.stream(Target.class.getDeclaredMethods()).forEach(method -> members.add(method.getName()));
                Arrays.stream(Target.class.getDeclaredFields()).forEach(field -> members.add(field.getName()));
                System.out.println(version + ": " + describe(target) + " " + members);
                if (version >= 3) {
                    System.out.println("   subclass: " + describe((Base) Class.forName("Later").getDeclaredConstructor().newInstance()));
                }
            } catch (UnsupportedOperationException e) {
                System.out.println(version + ": " + e.getMessage());
            }
        }
    }
}

abstract class Base implements Runnable {
    String name() {
        return "base";
    }

    abstract int value();

    public void run() {}
}
