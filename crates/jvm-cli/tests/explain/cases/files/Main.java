import java.io.File;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

public class Main {
    static class ChildFirst extends URLClassLoader {
        ChildFirst() throws Exception {
            super("plugin", new URL[] {new File("plugin").toURI().toURL()}, Main.class.getClassLoader());
        }

        Class<?> own(String name) throws Exception { return findClass(name); }
    }

    public static void take(Shared shared) {}

    static void internal() {}

    static native void decode(int frames);

    /** The library swallows the error, as an executor does. */
    static void attempt(Callable<?> action) { new FutureTask<>(action).run(); }

    static Object make(Class<?> type) throws Exception {
        var constructor = type.getDeclaredConstructor();
        constructor.setAccessible(true);
        return constructor.newInstance();
    }

    public static void main(String[] args) throws Exception {
        ChildFirst plugin = new ChildFirst();
        if (args.length > 0) {
            if (args[0].equals("reflection")) String.class.getDeclaredField("value").setAccessible(true);
            plugin.close();
            plugin.loadClass("Plugin");
        }
        attempt(() -> new Empty());
        attempt(() -> new Filtered());
        attempt(() -> new Preview());
        attempt(() -> new sun.security.x509.X500Name("CN=a"));
        attempt(() -> make(plugin.own("Friend")));
        attempt(() -> plugin.own("Friend"));
        attempt(() -> new Plugin());
        attempt(() -> Shared.class.cast(make(plugin.own("Shared"))));
        attempt(() -> make(plugin.own("Twin")));
        attempt(() -> { decode(1); return null; });
        attempt(() -> { System.loadLibrary("codec"); return null; });

        // Routine probes stay quiet.
        attempt(() -> Class.forName("Optional"));
        attempt(() -> MethodHandles.lookup().findStatic(Main.class, "absent", MethodType.methodType(void.class)));
        attempt(() -> new TreeSet<>(java.util.List.of("a")).equals(java.util.Set.of(1)));
        attempt(() -> { throw new NoSuchMethodError("of the program's own making"); });
    }
}

class Empty {}
class Filtered {}
class Preview {}
class Plugin {}
class Shared {}
class Friend { Friend() { Main.internal(); } }
class Twin { Twin() { Main.take(new Shared()); } }
