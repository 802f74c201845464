// args: 4
// vm-options: -Xmx64m
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/**
 * Defines a class in each of 50,000 loaders (at scale 100). Their static fields add up to many
 * heaps, so they must be unloaded; metadata or code that leaks shows in the peak resident size.
 */
public class LoaderUnloading {
    public static final class Plugin implements IntUnaryOperator {
        static final int[] STATE = new int[2048];

        @Override
        public int applyAsInt(int steps) {
            for (int i = 0; i < steps; i++) {
                STATE[i % STATE.length] += STATE[0] * 31 + i + 1;
            }
            return STATE[0];
        }
    }

    static final class PluginLoader extends ClassLoader {
        IntUnaryOperator instantiate(byte[] code) throws ReflectiveOperationException {
            return (IntUnaryOperator) defineClass(null, code, 0, code.length).getConstructor().newInstance();
        }
    }

    static long stillLoaded(List<WeakReference<Class<?>>> classes) {
        return classes.stream().filter(type -> !type.refersTo(null)).count();
    }

    /** Runs the plugins, a few of them hot; keeps an instance of some and watches some others. */
    static long churn(int count, List<IntUnaryOperator> kept, List<WeakReference<Class<?>>> watched)
            throws IOException, ReflectiveOperationException {
        byte[] code;
        try (InputStream in = LoaderUnloading.class.getResourceAsStream("LoaderUnloading$Plugin.class")) {
            code = in.readAllBytes();
        }
        long checksum = 0;
        for (int i = 0; i < count; i++) {
            IntUnaryOperator plugin = new PluginLoader().instantiate(code);
            checksum = checksum * 31 + plugin.applyAsInt(i % 1250 == 0 ? 200_000 : 10);
            if (i % 500 == 0) {
                kept.add(plugin);
            } else if (i % 50 == 0) {
                watched.add(new WeakReference<>(plugin.getClass()));
            }
        }
        return checksum;
    }

    public static void main(String[] args) throws Exception {
        int count = 500 * Integer.parseInt(args[0]);
        List<IntUnaryOperator> kept = new ArrayList<>();
        List<WeakReference<Class<?>>> watched = new ArrayList<>();
        System.out.println(count + " loaders, checksum " + churn(count, kept, watched));
        for (int attempt = 0; stillLoaded(watched) > 0; attempt++) {
            if (attempt == 50) {
                throw new AssertionError(stillLoaded(watched) + " unreachable classes are still loaded");
            }
            System.gc();
            Thread.sleep(10L * attempt);
        }
        System.out.println("kept plugins still run: " + kept.stream().mapToLong(plugin -> plugin.applyAsInt(3)).sum());
        System.out.println("ok");
    }
}
