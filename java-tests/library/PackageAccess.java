// jdks: 17 21
// vm-options: -Djava.security.manager=allow
// javac-options: -Xlint:-removal
import static support.Check.*;

import java.security.Permission;
import java.util.zip.*;

/** A security manager is asked before a class may name one from a restricted package. */
public class PackageAccess {
    static class Creates {
        static Object run() {
            return new CRC32().getValue();
        }
    }

    static class Mentions {
        static Object run() {
            return Adler32[].class;
        }
    }

    static class Extends extends Deflater {}

    static class Implements implements Checksum {
        public void update(int value) {}

        public void update(byte[] bytes, int start, int length) {}

        public long getValue() {
            return 0;
        }

        public void reset() {}
    }

    public static void main(String[] args) throws Exception {
        // Once the loader knows these classes, only the VM is left to ask.
        for (String name : new String[] {"CRC32", "Adler32", "Deflater", "Checksum", "Inflater"}) {
            ClassLoader.getSystemClassLoader().loadClass("java.util.zip." + name);
        }
        show("before", () -> Class.forName("java.util.zip.Inflater"));
        System.setSecurityManager(new SecurityManager() {
            public void checkPermission(Permission permission) {}

            public void checkPackageAccess(String name) {
                if (name.equals("java.util.zip")) {
                    throw new SecurityException(name);
                }
            }
        });
        show("new", () -> Creates.run());
        show("an array", () -> Mentions.run());
        show("a superclass", () -> new Extends() != null);
        show("an interface", () -> new Implements() != null);
        show("by name", () -> Class.forName("java.util.zip.ZipEntry"));
        show("another package", () -> new java.util.BitSet());
    }
}
