// Rules that depend on a class file's version or on the JDK's release.
// modes: default comp
import static support.Check.*;
import static support.ClassBytes.*;

import java.lang.invoke.MethodHandles;
import java.util.function.Consumer;
import support.ClassBytes;
import support.Classes;

public class ReleaseRules {
    static final String OBJECT = "java/lang/Object", WHO = "()Ljava/lang/Object;";

    static void verdict(String what, Expression action) {
        try {
            System.out.println(what + ": " + action.evaluate());
        } catch (Throwable thrown) {
            String line = thrown.toString().lines().findFirst().orElseThrow();
            System.out.println(what + ": " + line.replaceAll("(@0x|@|0x)[0-9a-f]+", "#").replaceAll("n{10,}.*", "n..."));
        }
    }

    static Class<?> link(ClassBytes... files) throws Exception {
        Classes loader = new Classes("rules");
        Class<?> last = null;
        for (ClassBytes file : files) {
            last = loader.define(file.bytes());
        }
        return Class.forName(last.getName(), true, loader);
    }

    static void format(String what, int version, Consumer<ClassBytes> content) {
        ClassBytes file = new ClassBytes(version, PUBLIC, "Sample", OBJECT, "java/io/Closeable");
        content.accept(file);
        verdict(what, () -> link(file));
    }

    static void formats() {
        for (String name : new String[] {"<init>", "<clinit>"}) {
            for (String type : new String[] {"()I", "(I)V"}) {
                for (int version : new int[] {50, 52}) {
                    String suffix = " " + name + type + " in " + version;
                    format("NameAndType" + suffix, version, c -> c.nameAndType(name, type));
                    format("Methodref" + suffix, version, c -> c.methodRef("A", name, type));
                    format("InterfaceMethodref" + suffix, version,
                        c -> c.constant(11, shorts(c.type("A"), c.nameAndType(name, type))));
                }
            }
        }
        for (String name : new String[] {"p/A/", "/p/A", "p//A", "[Lp/A/;"}) {
            format("the name " + name + " in 48", 48, c -> c.type(name));
            format("the name " + name + " in 49", 49, c -> c.type(name));
        }
        for (String owner : new String[] {"java/io/Closeable", "java/lang/AutoCloseable", "java/util/List", OBJECT}) {
            for (int tag : new int[] {10, 11}) {
                format("invokespecial " + owner + " with tag " + tag, 52, c -> c.method(0, "shut", "()V", ALOAD_0,
                    INVOKESPECIAL, 0, c.constant(tag, shorts(c.type(owner), c.nameAndType("close", "()V"))), RETURN));
            }
        }
        verdict("flags that mean nothing", () -> link(new ClassBytes(52, PRIVATE | STATIC, "Odd", OBJECT)).getModifiers());
        verdict("an overlong name", () -> new ClassLoader() {
            Class<?> define() {
                return defineClass("n".repeat(70_000), new byte[16], 0, 16);
            }
        }.define());
    }

    static void sealing() {
        ClassBytes sealed = new ClassBytes(61, PUBLIC, "p/Sealed", OBJECT);
        sealed.attribute("PermittedSubclasses", 1, sealed.type("q/Listed"));
        verdict("permitted", () -> link(sealed, new ClassBytes(61, PUBLIC, "q/Listed", "p/Sealed")));
        verdict("not public", () -> link(sealed, new ClassBytes(61, 0, "q/Listed", "p/Sealed")));
        verdict("not listed", () -> link(sealed, new ClassBytes(61, 0, "p/Other", "p/Sealed")));
        verdict("another module", () -> link(new ClassBytes(61, 0, "Other", OBJECT, "java/lang/constant/ConstantDesc")));
        verdict("reflection's own", () -> link(new ClassBytes(61, 0, "Other", "jdk/internal/reflect/ConstantPool")));
    }

    static ClassBytes named(int version, String name, String superclass, int access) {
        ClassBytes file = new ClassBytes(version, PUBLIC, name, superclass).constructor(superclass);
        return file.method(access, "who", WHO, LDC, file.string(name), ARETURN);
    }

    /** Overriding reaches past a method that it does not override only from version 51 on. */
    static void overriding() {
        for (int version : new int[] {50, 51}) {
            for (int top : new int[] {PUBLIC, 0}) {
                for (int middle : new int[] {PUBLIC, PROTECTED, 0, PRIVATE}) {
                    for (String bottom : new String[] {"a/Bottom", "b/Bottom"}) {
                        verdict(version + " " + top + " " + middle + " " + bottom, () -> {
                            Class<?> last = link(named(51, "a/Top", OBJECT, top), named(51, "a/Middle", "a/Top", middle),
                                named(version, bottom, "a/Middle", PUBLIC));
                            var who = last.getSuperclass().getSuperclass().getDeclaredMethod("who");
                            who.setAccessible(true);
                            return who.invoke(last.getConstructor().newInstance());
                        });
                    }
                }
            }
        }
    }

    abstract static class Reabstracts {
        @Override
        public abstract String toString();
    }

    static void abstractSelection() {
        verdict("an abstract method is selected", () -> {
            String parent = "ReleaseRules$Reabstracts";
            byte[] bytes = new ClassBytes(52, PUBLIC, "Lacks", parent).constructor(parent).bytes();
            Object lacks = MethodHandles.lookup().defineClass(bytes).getConstructor().newInstance();
            return lacks.toString();
        });
    }

    public static class Shared {}

    public interface Supplies {
        default Shared get() {
            return null;
        }
    }

    public static class Inherits implements Supplies {}

    static void inheritedDefault() {
        verdict("a default method is overridden with another class of one name", () -> {
            new Shared();
            ClassBytes own = new ClassBytes(52, PUBLIC, "Overrides", "ReleaseRules$Inherits");
            own.method(PUBLIC, "get", "()LReleaseRules$Shared;", ACONST_NULL, ARETURN);
            return link(new ClassBytes(52, PUBLIC, "ReleaseRules$Shared", OBJECT), own);
        });
    }

    /** Only its `this_class` constant stands for a hidden class. */
    static void hidden(String what, int version, Consumer<ClassBytes> content) {
        ClassBytes file = new ClassBytes(version, PUBLIC, "Hidden", OBJECT);
        content.accept(file);
        verdict("hidden, " + what, () -> {
            Class<?> defined = MethodHandles.lookup().defineHiddenClass(file.bytes(), true).lookupClass();
            try {
                return defined.getMethod("get").invoke(null) == defined;
            } catch (java.lang.reflect.InvocationTargetException e) {
                throw e.getCause();
            }
        });
    }

    static void hiddenClasses() {
        int get = PUBLIC | STATIC;
        hidden("its own constant", 52, c -> c.method(get, "get", WHO, LDC, c.type("Hidden"), ARETURN));
        hidden("an array", 52, c -> c.method(get, "get", WHO, LDC, c.type("[LHidden;"), ARETURN));
        hidden("a method type", 52, c -> c.method(get, "get", WHO, LDC, c.constant(16, shorts(c.text("()LHidden;"))), ARETURN));
        hidden("a result", 52, c -> c.method(0, "self", "()LHidden;", ALOAD_0, ARETURN));
    }

    record Box<E>(E content) {}

    public static void main(String[] args) {
        formats();
        sealing();
        overriding();
        abstractSelection();
        inheritedDefault();
        hiddenClasses();
        show("a signature is interned", () -> Box.class.getRecordComponents()[0].getGenericSignature() == "TE;");
    }
}
