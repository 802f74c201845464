import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * Runs each line of a file as a scenario, and prints one line for each. A line lists "loader:name:hex" for its
 * classes. The last of them is initialised through loader "two", and called if it is a Callable.
 */
public class Driver {
    static class ChildFirst extends ClassLoader {
        static { registerAsParallelCapable(); }

        final Map<String, byte[]> files = new HashMap<>();

        ChildFirst(String name, ClassLoader parent) { super(name, parent); }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            Class<?> loaded = findLoadedClass(name);
            byte[] file = files.get(name);
            if (loaded != null) return loaded;
            return file != null ? defineClass(name, file, 0, file.length) : super.loadClass(name, resolve);
        }
    }

    public static void main(String[] args) throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        for (String line : Files.readAllLines(Path.of(args[0]))) {
            ChildFirst one = new ChildFirst("one", null), two = new ChildFirst("two", one);
            String last = null;
            for (String entry : line.split(" ")) {
                String[] parts = entry.split(":");
                last = parts[1].replace('/', '.');
                (parts[0].equals("one") ? one : two).files.put(last, HexFormat.of().parseHex(parts[2]));
            }
            try {
                Class<?> main = Class.forName(last, true, two);
                Object result = Callable.class.isAssignableFrom(main) ? ((Callable<?>) unsafe.allocateInstance(main)).call() : null;
                System.out.println(result instanceof String ? result : "ok");
            } catch (Throwable thrown) {
                System.out.println(thrown.toString().replace('\n', ' ').replaceAll(" @[0-9a-f]+\\b", ""));
            }
        }
    }
}
