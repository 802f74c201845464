import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Adler32;
import jdk.internal.org.objectweb.asm.*;

public class Main {
    static final List<Instrumentation> agents = new ArrayList<>();

    public static void premain(String options, Instrumentation tool) {
        agents.add(tool);
    }

    public static void main(String[] args) throws Exception {
        // Loads what the transformers use.
        edit(Files.readAllBytes(Path.of("out/Subject.class")), "text", "");
        order(agents.get(0), agents.get(1));
        bootClasses(agents.get(0));
        prefixes(agents.get(1));
    }

    static void order(Instrumentation first, Instrumentation second) throws Exception {
        Marker late = new Marker("R1"), later = new Marker("R2");
        first.addTransformer(late, true);
        second.addTransformer(later, true);
        first.addTransformer(new Marker("throws"));
        first.addTransformer(new Marker("A1"));
        second.addTransformer(new Marker("A2"));
        System.out.println(Subject.text());
        first.retransformClasses(Subject.class);
        System.out.println(Subject.text());
        first.removeTransformer(late);
        second.retransformClasses(Subject.class);
        System.out.println(Subject.text());
        second.removeTransformer(later);
        second.retransformClasses(Subject.class);
        System.out.println(Subject.text());

        byte[] bytes = Files.readAllBytes(Path.of("out/Subject.class"));
        Class<?> hidden = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
        System.out.println("hidden: " + hidden.getDeclaredMethod("text").invoke(null));
        first.redefineClasses(new java.lang.instrument.ClassDefinition(Subject.class, bytes));
        System.out.println(Subject.text());
    }

    /** Appends its mark to the text that Subject returns. */
    static class Marker implements ClassFileTransformer {
        final String mark;

        Marker(String mark) {
            this.mark = mark;
        }

        @Override
        public byte[] transform(Module module, ClassLoader loader, String name, Class<?> old, ProtectionDomain domain,
                byte[] bytes) {
            if (!name.startsWith("Subject")) return null;
            System.out.println(String.join(" ", " ", mark, "sees", name, loader.getName(), String.valueOf(old),
                    String.valueOf(module == loader.getUnnamedModule()),
                    String.valueOf(domain == Main.class.getProtectionDomain())));
            if (!name.equals("Subject")) return null;
            if (mark.equals("throws")) throw new IllegalStateException();
            // Only the other agent is shown a class that a transformer loads.
            if (mark.equals("A1")) new SubjectHelper();
            return edit(bytes, "text", mark);
        }
    }

    /** Calls the probe at the start of each method with this name if there is no mark, or else extends its strings. */
    static byte[] edit(byte[] bytes, String method, String mark) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        new ClassReader(bytes).accept(new ClassVisitor(Opcodes.ASM8, writer) {
            @Override
            public MethodVisitor visitMethod(int access, String name, String type, String generic, String[] thrown) {
                MethodVisitor next = super.visitMethod(access, name, type, generic, thrown);
                return !name.equals(method) ? next : new MethodVisitor(api, next) {
                    @Override
                    public void visitCode() {
                        if (mark == null) visitMethodInsn(Opcodes.INVOKESTATIC, "Probe", "hit", "()V", false);
                    }

                    @Override
                    public void visitLdcInsn(Object value) {
                        super.visitLdcInsn(mark == null ? value : String.join(" ", (String) value, mark));
                    }
                };
            }
        }, 0);
        return writer.toByteArray();
    }

    static void bootClasses(Instrumentation tool) throws Exception {
        ClassFileTransformer probe = new ClassFileTransformer() {
            @Override
            public byte[] transform(Module module, ClassLoader loader, String name, Class<?> old,
                    ProtectionDomain domain, byte[] bytes) {
                if (name.equals("java/util/Stack")) System.out.println(module.getName().concat(String.valueOf(loader)));
                return switch (name) {
                    case "java/util/Stack" -> edit(bytes, "empty", null);
                    case "java/lang/Object" -> edit(bytes, "toString", null);
                    case "java/util/ArrayList" -> edit(bytes, "isEmpty", null);
                    default -> null;
                };
            }
        };
        Module base = Object.class.getModule();
        System.out.println("reads the class path: " + base.canRead(Main.class.getModule()));
        tool.addTransformer(probe, true);
        System.out.println("on load: " + hits());
        System.out.println("reads the class path: " + base.canRead(Main.class.getModule()));
        tool.retransformClasses(Object.class, ArrayList.class, String.class, Class.class, Thread.class);
        System.out.println("retransformed: " + hits());
        tool.removeTransformer(probe);
        tool.retransformClasses(Object.class, ArrayList.class, java.util.Stack.class);
        System.out.println("restored: " + hits());
    }

    static Object hits() throws Exception {
        Class<?> probe = Class.forName("Probe");
        java.util.Stack<Object> stack = new java.util.Stack<>();
        List<Object> list = new ArrayList<>();
        Object object = new Object();
        object.toString();
        probe.getField("hits").set(null, 0);
        probe.getField("watched").set(null, Thread.currentThread());
        int before = probe.getField("hits").getInt(null);
        for (int i = 0; i < 30_000; i++) {
            stack.empty();
            list.isEmpty();
            if (i % 100 == 0) object.toString();
        }
        // Rounded, as the library may make a few such calls of its own.
        return (probe.getField("hits").getInt(null) - before) / 100;
    }

    /** Wraps a native method of Adler32, which is in one of the JDK's C libraries. */
    static void prefixes(Instrumentation tool) {
        ClassFileTransformer wrapper = new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String owner, Class<?> old, ProtectionDomain domain, byte[] bytes) {
                if (!owner.equals("java/util/zip/Adler32")) return null;
                ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
                new ClassReader(bytes).accept(new ClassVisitor(Opcodes.ASM8, writer) {
                    @Override
                    public MethodVisitor visitMethod(int access, String name, String type, String generic, String[] thrown) {
                        if (!type.equals("(II)I")) return super.visitMethod(access, name, type, generic, thrown);
                        MethodVisitor code = super.visitMethod(access & ~Opcodes.ACC_NATIVE, name, type, null, null);
                        code.visitVarInsn(Opcodes.ILOAD, 0);
                        code.visitVarInsn(Opcodes.ILOAD, 1);
                        code.visitMethodInsn(Opcodes.INVOKESTATIC, owner, "wrapped_".concat(name), type, false);
                        code.visitInsn(Opcodes.INEG);
                        code.visitInsn(Opcodes.IRETURN);
                        code.visitMaxs(0, 0);
                        return super.visitMethod(access, "wrapped_".concat(name), type, generic, thrown);
                    }
                }, 0);
                return writer.toByteArray();
            }
        };
        tool.addTransformer(wrapper);
        tool.setNativeMethodPrefix(wrapper, "wrapped_");
        Adler32 sum = new Adler32();
        sum.update(7);
        System.out.println("wrapped: " + (int) sum.getValue());
    }
}

class Subject {
    public static String text() {
        return "original";
    }
}

class SubjectHelper {}
