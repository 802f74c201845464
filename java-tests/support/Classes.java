package support;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** Class files as bytes, and a loader that defines whatever it is given. */
public class Classes extends ClassLoader {
    public Classes(String name) {
        super(name, Classes.class.getClassLoader());
    }

    /** Reads a class from the class path without loading it. */
    public static byte[] bytes(String name) {
        try (InputStream in = Classes.class.getClassLoader().getResourceAsStream(name.replace('.', '/') + ".class")) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Class<?> define(byte[] bytes) {
        return defineClass(null, bytes, 0, bytes.length);
    }

    /** Defines this loader's own copy of a class on the class path. */
    public Class<?> copy(String name) {
        return define(bytes(name));
    }
}
