import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ServiceLoader;
import shaded.codec.Codec;

public class Main {
    public static void main(String[] args) throws Exception {
        String how = args.length > 0 ? args[0] : "";
        URL[] codec = {new File("codec").toURI().toURL()};
        ClassLoader loader = switch (how) {
            case "child", "child-given" -> new URLClassLoader("plugins", codec, Main.class.getClassLoader());
            case "isolated" -> new ChildFirst(codec);
            default -> null;
        };
        if (how.equals("child")) loader.loadClass("odd.Stranger");
        if (how.equals("child-given") || how.equals("isolated")) Thread.currentThread().setContextClassLoader(loader);
        if (how.equals("no-context")) Thread.currentThread().setContextClassLoader(ClassLoader.getPlatformClassLoader());
        if (how.equals("lenient")) {
            for (Codec each : ServiceLoader.load(Codec.class)) System.out.println(each);
        } else {
            ServiceLoader.load(Codec.class).findFirst().orElseThrow(() -> new IllegalStateException("none"));
        }
    }

    static class ChildFirst extends URLClassLoader {
        ChildFirst(URL[] urls) {
            super("isolated", urls, Main.class.getClassLoader());
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            return findResource(name.replace('.', '/') + ".class") != null ? findClass(name) : super.loadClass(name, resolve);
        }
    }
}
