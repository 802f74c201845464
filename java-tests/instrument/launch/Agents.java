import java.lang.instrument.Instrumentation;
import java.util.Arrays;
import java.util.List;
import java.util.jar.JarFile;

public class Agents {
    public static class Full {
        public static void premain(String options, Instrumentation tool) {
            System.out.println("options " + options + ", redefine " + tool.isRedefineClassesSupported()
                    + ", retransform " + tool.isRetransformClassesSupported()
                    + ", prefix " + tool.isNativeMethodPrefixSupported());
        }

        public static void agentmain(String options, Instrumentation tool) {
            System.out.print("agentmain: ");
            premain(options, tool);
        }
    }

    static class Short {
        public static void premain(String options) {
            System.out.println("short [" + options + "]");
        }
    }

    public static class Failing {
        public static void premain(String options) {
            throw new IllegalStateException("refused");
        }
    }

    public static class Appending {
        public static void premain(String options, Instrumentation tool) throws Exception {
            tool.appendToBootstrapClassLoaderSearch(new JarFile("lib dir/boot.jar"));
            tool.appendToSystemClassLoaderSearch(new JarFile("late.jar"));
            Runnable lambda = () -> {};
            List<Class<?>> samples = List.of(String.class, int.class, int[].class, Appending.class,
                    Appending[].class, lambda.getClass());
            List<?> all = Arrays.asList(tool.getAllLoadedClasses());
            List<?> boot = Arrays.asList(tool.getInitiatedClasses(null));
            List<?> own = Arrays.asList(tool.getInitiatedClasses(Appending.class.getClassLoader()));
            for (Class<?> sample : samples) {
                System.out.println((sample.isHidden() ? "hidden" : sample.getName()) + ": modifiable "
                        + tool.isModifiableClass(sample) + ", loaded " + all.contains(sample) + ", boot "
                        + boot.contains(sample) + ", own " + own.contains(sample));
            }
            System.out.println(tool.getObjectSize(new long[100]) - tool.getObjectSize(new long[0]));
        }
    }
}
