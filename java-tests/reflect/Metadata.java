// vm-options: -ea -da:Metadata$Quiet -da:java.util... -ea:java.util.zip... -dsa
// modes: default int gc-stress cached
import static support.Check.*;

import java.lang.module.*;
import java.lang.reflect.Array;
import java.util.*;

/** Assertion status, modifiers of odd classes, boot packages, and modules that a program defines. */
public class Metadata {
    static class Quiet {}
    protected interface Inner {}

    static ModuleLayer.Controller layer(String name, String... packages) {
        ModuleDescriptor descriptor = ModuleDescriptor.newModule(name).version("1.0").packages(Set.of(packages)).build();
        ModuleReference reference = new ModuleReference(descriptor, null) {
            @Override public ModuleReader open() { throw new UnsupportedOperationException(); }
        };
        ModuleFinder finder = new ModuleFinder() {
            @Override public Optional<ModuleReference> find(String n) { return Optional.of(reference).filter(r -> n.equals(name)); }
            @Override public Set<ModuleReference> findAll() { return Set.of(reference); }
        };
        Configuration configuration = ModuleLayer.boot().configuration().resolve(finder, ModuleFinder.of(), Set.of(name));
        return ModuleLayer.defineModules(configuration, List.of(ModuleLayer.boot()), n -> LOADER);
    }

    static final ClassLoader LOADER = new ClassLoader("layered", null) {};

    public static void main(String[] args) {
        Runnable lambda = () -> {};
        Class<?>[] classes = {
            Metadata.class, Quiet.class, Inner.class, Inner[][].class, int.class, void.class, int[].class, String.class,
            List.class, java.util.zip.CRC32.class, new Object() {}.getClass(), Thread.State.class,
        };
        for (Class<?> type : classes) {
            show(type.getName(), () -> all(type.desiredAssertionStatus(), type.getModifiers(), type.getSuperclass(),
                type.getInterfaces(), type.getDeclaringClass(), type.getEnclosingMethod(), type.getSimpleName(),
                type.getNestHost(), type.getSigners(), type.getModule().getName(), Object.class.isAssignableFrom(type)));
        }
        show("hidden array", () -> Array.newInstance(lambda.getClass(), 0).getClass().getName()
            .equals("[L" + lambda.getClass().getName() + ";"));
        show("directives", () -> {
            Metadata.class.getClassLoader().setClassAssertionStatus("Metadata$Inner", false);
            return all(Metadata.class.desiredAssertionStatus(), Quiet.class.desiredAssertionStatus(), Inner.class.desiredAssertionStatus());
        });
        show("boot package", () -> Arrays.stream(Package.getPackages()).filter(p -> p.getName().equals("java.util.zip")).toList());
        show("module", () -> {
            ModuleLayer.Controller controller = layer("first", "p", "q.r");
            Module module = controller.layer().findModule("first").get(), own = Metadata.class.getModule();
            controller.addExports(module, "p", own).addReads(module, own);
            return all(module, module.isExported("p", own), module.isExported("q.r", own), module.canRead(own));
        });
        show("same name", () -> layer("first", "s"));
        show("same package", () -> layer("second", "q.r"));
        kind("prohibited package", () -> layer("third", "java.own"));
    }
}
