package support;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.*;
import java.security.*;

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

    /** Defines a class from a file in the current folder, as the start-up cache takes no other. */
    public Class<?> defineFromFile(String name, byte[] bytes) throws IOException {
        Path folder = Files.createTempDirectory(Paths.get("").toAbsolutePath(), "classes");
        Files.write(folder.resolve(name + ".class"), bytes);
        CodeSource source = new CodeSource(folder.toUri().toURL(), (CodeSigner[]) null);
        return defineClass(name, bytes, 0, bytes.length, new ProtectionDomain(source, null));
    }

    /** Defines this loader's own copy of a class on the class path. */
    public Class<?> copy(String name) {
        return define(bytes(name));
    }
}
