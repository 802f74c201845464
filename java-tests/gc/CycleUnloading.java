// Cycles unload classes beside the program, with no System.gc() and no full collection. The classes that are in use
// meanwhile keep the constants that they resolve during a marking.
// vm-options: -Xmx128m -Xmn2m -XX:MaxGCPauseMillis=1
// modes: default int comp
import java.io.InputStream;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

public class CycleUnloading {
    public static final class Plugin implements IntFunction<String> {
        @Override
        public String apply(int key) {
            return switch (key) {
                case 0 -> "0 of ####";
                case 1 -> "1 of ####";
                default -> "2 of ####";
            };
        }
    }

    static final class PluginLoader extends ClassLoader {
        /** Each plugin gets strings of its own, which nothing else keeps alive. */
        @SuppressWarnings("unchecked")
        IntFunction<String> instantiate(String template, int number) throws ReflectiveOperationException {
            byte[] code = template.replace("####", String.valueOf(1000 + number)).getBytes(StandardCharsets.ISO_8859_1);
            return (IntFunction<String>) defineClass(null, code, 0, code.length).getConstructor().newInstance();
        }
    }

    record Link(Link next) {}

    static Link ballast;
    static Object[] churned = new Object[8000];

    static long count(String collector) {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().filter(bean -> bean.getName().equals(collector))
                .mapToLong(GarbageCollectorMXBean::getCollectionCount).findAny().getAsLong();
    }

    public static void main(String[] arguments) throws Exception {
        String template;
        try (InputStream in = CycleUnloading.class.getResourceAsStream("CycleUnloading$Plugin.class")) {
            template = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
        }
        // Too much to mark in one pause.
        for (int i = 0; i < 1_000_000; i++) {
            ballast = new Link(ballast);
        }
        List<IntFunction<String>> kept = new ArrayList<>();
        List<WeakReference<Class<?>>> dropped = new ArrayList<>();
        // Compiled code that is running may name a few of them.
        for (int round = 0; round < 300 || dropped.stream().filter(type -> type.refersTo(null)).count() < 280; round++) {
            if (round < 300) {
                kept.add(new PluginLoader().instantiate(template, round));
                dropped.add(new WeakReference<>(new PluginLoader().instantiate(template, round).getClass()));
            }
            // Each plugin meets its constants one by one, long after it was loaded.
            for (int key = 0; key < 3; key++) {
                kept.get(round % 300 / (key + 1)).apply(key);
            }
            for (int i = 0; i < 500; i++) {
                churned[(round * 500 + i) % churned.length] = new byte[1000];
            }
        }
        int wrong = 0;
        for (int i = 0; i < 3 * kept.size(); i++) {
            wrong += (i % 3 + " of " + (1000 + i / 3)).equals(kept.get(i / 3).apply(i % 3)) ? 0 : 1;
        }
        System.out.println("wrong constants: " + wrong);
        System.out.println("unloaded: " + (ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() >= 280));
        System.out.println("full collections: " + count("G1 Old Generation"));
    }
}
