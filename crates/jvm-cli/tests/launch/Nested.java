import java.io.FileInputStream;
import java.io.InputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** Runs `Main` from a jar inside a jar, which it has closed by then. It does not tell the VM where a class is from. */
public class Nested extends ClassLoader {
    final Map<String, byte[]> files = new HashMap<>();

    void read(InputStream input) throws Exception {
        ZipInputStream zip = new ZipInputStream(input);
        for (ZipEntry entry; (entry = zip.getNextEntry()) != null; ) {
            if (entry.getName().endsWith(".jar")) read(zip);
            else files.put(entry.getName(), zip.readAllBytes());
        }
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        byte[] bytes = files.get(name + ".class");
        if (bytes == null) throw new ClassNotFoundException(name);
        return defineClass(name, bytes, 0, bytes.length);
    }

    public static void main(String[] args) throws Exception {
        Nested loader = new Nested();
        try (InputStream input = new FileInputStream(args[0])) {
            loader.read(input);
        }
        loader.loadClass("Main").getMethod("main", String[].class).invoke(null, (Object) new String[0]);
    }
}
