// A security manager is asked once about a class for each protection domain, and never about one used before it came.
// vm-options: -Djava.security.manager=allow
// modes: default int
// jdks: 17 21
import java.security.Permission;

public class PackageGrants {
    static class First {
        static Object before() { return java.util.zip.Adler32.class; }
        static Object after() { return java.util.zip.ZipEntry.class; }
    }

    static class Second {
        static Object use() { return new Object[] {java.util.zip.Adler32.class, java.util.zip.ZipEntry[].class}; }
    }

    static class Third {
        static Object use() { return java.util.zip.Deflater.class; }
    }

    static int checks;

    @SuppressWarnings("removal")
    public static void main(String[] args) {
        First.before();
        System.setSecurityManager(new SecurityManager() {
            @Override
            public void checkPermission(Permission any) {}

            @Override
            public void checkPackageAccess(String name) {
                checks += name.equals("java.util.zip") ? 1 : 0;
            }
        });
        First.after();
        System.out.println("a new class is checked: " + (checks > 0));
        checks = 0;
        Second.use();
        System.out.println("known classes are checked: " + (checks > 0));
        Third.use();
        System.out.println("another class of the package is checked: " + (checks > 0));
    }
}
