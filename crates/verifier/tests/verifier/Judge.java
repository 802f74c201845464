import java.io.*;
import java.lang.invoke.*;
import java.util.*;

/** Defines and links each class in a file, without running it, and prints one verdict a line. */
public class Judge extends ClassLoader {
    static final Map<String, byte[]> SEEDS = new HashMap<>();

    /** The file holds named classes for others to refer to, and unnamed ones to judge. */
    public static void main(String[] args) throws Exception {
        var field = MethodHandles.Lookup.class.getDeclaredField("IMPL_LOOKUP");
        field.setAccessible(true);
        var lookup = (MethodHandles.Lookup) field.get(null);
        try (var in = new DataInputStream(new BufferedInputStream(new FileInputStream(args[0])));
                var out = new PrintWriter(new OutputStreamWriter(System.out, "UTF-8"))) {
            for (int count = in.readInt(); count > 0; count--) {
                String name = in.readUTF();
                byte[] bytes = in.readNBytes(in.readInt());
                if (name.isEmpty()) {
                    out.println(judge(lookup, bytes).replace('\n', '\t').replace('\r', ' '));
                } else {
                    SEEDS.put(name, bytes);
                }
            }
        }
    }

    static String judge(MethodHandles.Lookup lookup, byte[] bytes) {
        Class<?> type;
        try {
            type = new Judge().defineClass(null, bytes, 0, bytes.length);
        } catch (LinkageError | SecurityException e) {
            return e.getClass() == ClassFormatError.class ? describe(e) : "Undefined: " + e;
        }
        try {
            // Looking a method up links its class.
            lookup.findStatic(type, "no such method", MethodType.methodType(void.class));
            throw new AssertionError();
        } catch (NoSuchMethodException e) {
            return "OK: ";
        } catch (IllegalAccessException e) {
            return describe(e.getCause());
        }
    }

    static String describe(Throwable error) {
        return error.getClass().getSimpleName() + ": " + error.getMessage();
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        byte[] bytes = SEEDS.get(name.replace('.', '/'));
        if (bytes == null) {
            throw new ClassNotFoundException(name);
        }
        return defineClass(name, bytes, 0, bytes.length);
    }
}
