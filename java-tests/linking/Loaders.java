import static support.Check.*;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import support.Classes;
import support.Wait;

/** What the VM asks of user-defined loaders, and what it does when they race or misbehave. */
public class Loaders {
    public static class Needed {
        public static int value = 7;
    }

    public static class User implements IntSupplier {
        @Override public int getAsInt() { return Needed.value; }
    }

    static class PackagePrivate {}

    public static class Intruder implements IntSupplier {
        @Override public int getAsInt() { return new PackagePrivate().hashCode() & 0; }
    }

    interface Policy {
        Class<?> answer(Classes loader, String name) throws ClassNotFoundException;
    }

    /** Leaves the request for {@code Needed} to a policy. */
    static class Scripted extends Classes {
        final List<String> requests = new ArrayList<>();
        final Policy policy;

        Scripted(Policy policy) {
            super("scripted");
            this.policy = policy;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.equals("Loaders$Needed")) {
                return super.loadClass(name, resolve);
            }
            requests.add(name);
            return policy.answer(this, name);
        }

        boolean initiated(String name) {
            return findLoadedClass(name) != null;
        }
    }

    static class Parallel extends ClassLoader {
        static { registerAsParallelCapable(); }

        final AtomicInteger definitions = new AtomicInteger();

        Parallel() {
            super(null);
        }

        @Override
        protected Class<?> findClass(String name) {
            definitions.incrementAndGet();
            byte[] bytes = Classes.bytes(name);
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    static IntSupplier instance(Class<?> type) throws ReflectiveOperationException {
        return (IntSupplier) type.getConstructor().newInstance();
    }

    static void use(String name, Policy policy) throws ReflectiveOperationException {
        Scripted loader = new Scripted(policy);
        IntSupplier user = instance(loader.copy("Loaders$User"));
        kind(name, user::getAsInt);
        kind(name + ", again", user::getAsInt);
        System.out.println("  requests " + loader.requests + ", initiated " + loader.initiated("Loaders$Needed"));
    }

    public static void main(String[] args) throws Exception {
        use("defines", Classes::copy);
        use("delegates", (loader, name) -> loader.getParent().loadClass(name));
        use("refuses", (loader, name) -> { throw new ClassNotFoundException(name); });
        use("returns null", (loader, name) -> null);
        use("returns another class", (loader, name) -> String.class);
        use("throws", (loader, name) -> { throw new IllegalStateException(); });

        Classes loader = new Classes("copies");
        Class<?> needed = loader.copy("Loaders$Needed");
        kind("defined twice", () -> loader.copy("Loaders$Needed"));
        kind("empty class file", () -> loader.define(new byte[0]));
        kind("same package name, other loader", () -> instance(loader.copy("Loaders$Intruder")).getAsInt());
        Class<?> array = Class.forName("[[LLoaders$Needed;", false, loader);
        show("array", () -> all(array.getClassLoader() == loader, array.componentType().componentType() == needed, array == Needed[][].class));
        show("unnamed modules", () -> all(needed.getModule() == loader.getUnnamedModule(), needed.getModule() == Loaders.class.getModule()));
        for (String name : new String[] {"[I", "[V", "int", "java/lang/String", "[Ljava.lang.String", "[LAbsent;", ""}) {
            kind("forName " + name, () -> Class.forName(name));
        }
        show("modules", () -> all(String.class.getModule(), int[].class.getModule(), java.sql.Date.class.getModule(),
                java.sql.Date.class.getClassLoader().getName(), Class.forName(Object.class.getModule(), "java.sql.Date")));

        Parallel parallel = new Parallel();
        CyclicBarrier barrier = new CyclicBarrier(4);
        Set<Object> seen = ConcurrentHashMap.newKeySet();
        Wait.inParallel(4, () -> {
            barrier.await();
            Class<?> user = Class.forName("Loaders$User", true, parallel);
            seen.add(List.of(user, instance(user).getAsInt()));
        });
        System.out.println("race: " + seen + " from " + parallel.definitions + " definitions");
    }
}
