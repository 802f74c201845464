import java.io.File;
import java.lang.ref.SoftReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.*;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

public class Main {
    static final Map<String, List<Object>> LISTENERS = new HashMap<>();
    static final Semaphore RUNNING = new Semaphore(0);
    static SoftReference<Object> cache;

    static native void keep(Object object);

    static void deploy(String name, Consumer<Runnable> use) throws Exception {
        URL[] path = {new File("plugin").toURI().toURL()};
        try (var loader = new URLClassLoader(name, path, Main.class.getClassLoader())) {
            var constructor = loader.loadClass("Plugin").getDeclaredConstructor(Semaphore.class);
            constructor.setAccessible(true);
            use.accept((Runnable) constructor.newInstance(RUNNING));
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("keep");
        deploy("listener", plugin -> LISTENERS.put("start", new ArrayList<>(List.of(plugin))));
        deploy("running", plugin -> {
            Thread thread = new Thread(plugin, "poller");
            thread.setDaemon(true);
            thread.start();
            RUNNING.acquireUninterruptibly();
        });
        deploy("hook", plugin -> Runtime.getRuntime().addShutdownHook(new Thread(plugin::hashCode, "clean-up")));
        deploy("native", Main::keep);
        deploy("cached", plugin -> cache = new SoftReference<>(plugin));
        deploy("clean", Object::hashCode);
        deploy("context", plugin -> Thread.currentThread().setContextClassLoader(plugin.getClass().getClassLoader()));
        for (int i = 0; i < 4; i++) System.gc();
    }
}

class Plugin implements Runnable {
    final Semaphore running;

    Plugin(Semaphore running) { this.running = running; }

    public void run() {
        running.release(); new Semaphore(0).acquireUninterruptibly();
    }
}
