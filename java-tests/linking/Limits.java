// javac-options: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// vm-options: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// modes: default int comp cached
// jdks: 17 21
import static jdk.internal.org.objectweb.asm.Opcodes.*;
import static support.Check.*;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.function.Consumer;
import jdk.internal.org.objectweb.asm.*;
import support.Classes;

/** Classes at the limits of the format: the largest methods, frames and tables, deep nesting, and faults in competition. */
public class Limits {
    public static void main(String[] args) throws Throwable {
        large("65,535 bytes of arithmetic", code -> {
            code.visitVarInsn(ILOAD, 0);
            for (int i = 0; i < 13_106; i++) {
                code.visitIntInsn(BIPUSH, i % 100);
                code.visitInsn(i % 3 == 0 ? IXOR : IADD);
                code.visitVarInsn(ILOAD, 0);
                code.visitInsn(i % 7 == 0 ? IMUL : ISUB);
            }
            for (int i = 0; i < 3; i++) code.visitInsn(INEG);
            code.visitInsn(IRETURN);
        });
        large("a loop around 5,000 branches", code -> {
            Label top = new Label();
            code.visitInsn(ICONST_3);
            code.visitVarInsn(ISTORE, 1);
            code.visitLabel(top);
            for (int i = 0; i < 5000; i++) {
                Label skip = new Label();
                code.visitVarInsn(ILOAD, 0);
                code.visitIntInsn(BIPUSH, 1 << i % 7);
                code.visitInsn(IAND);
                code.visitJumpInsn(IFEQ, skip);
                code.visitIincInsn(0, i % 50);
                code.visitLabel(skip);
            }
            code.visitIincInsn(1, -1);
            code.visitVarInsn(ILOAD, 1);
            code.visitJumpInsn(IFGT, top);
            code.visitVarInsn(ILOAD, 0);
            code.visitInsn(IRETURN);
        });
        large("a stack 30,000 deep", code -> {
            for (int i = 0; i < 30_000; i++) code.visitVarInsn(ILOAD, 0);
            for (int i = 1; i < 30_000; i++) code.visitInsn(IADD);
            code.visitInsn(IRETURN);
        });
        large("65,535 locals", code -> {
            code.visitLdcInsn("kept");
            code.visitVarInsn(ASTORE, 65_534);
            code.visitInsn(LCONST_1);
            code.visitVarInsn(LSTORE, 65_532);
            code.visitVarInsn(ILOAD, 0);
            code.visitVarInsn(ALOAD, 65_534);
            code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/String", "length", "()I", false);
            code.visitVarInsn(LLOAD, 65_532);
            code.visitInsn(L2I);
            code.visitInsn(IADD);
            code.visitInsn(IADD);
            code.visitInsn(IRETURN);
        });
        large("a switch of 8,000 cases", code -> {
            Label[] cases = new Label[8000];
            Arrays.setAll(cases, i -> new Label());
            code.visitVarInsn(ILOAD, 0);
            code.visitTableSwitchInsn(0, cases.length - 1, cases[17], cases);
            for (int i = 0; i < cases.length; i++) {
                code.visitLabel(cases[i]);
                code.visitIntInsn(SIPUSH, i * 3);
                code.visitInsn(IRETURN);
            }
        });
        large("500 overlapping handlers", code -> {
            Label[] starts = new Label[518], handlers = new Label[500];
            Label end = new Label();
            Arrays.setAll(starts, i -> new Label());
            Arrays.setAll(handlers, i -> new Label());
            for (int i = 0; i < handlers.length; i++) code.visitTryCatchBlock(starts[i], i + 19 < starts.length ? starts[i + 19] : end, handlers[i], null);
            for (int i = 0; i < starts.length; i++) {
                code.visitLabel(starts[i]);
                code.visitInsn(ICONST_1);
                code.visitVarInsn(ILOAD, 0);
                code.visitIntInsn(SIPUSH, i);
                code.visitInsn(ISUB);
                code.visitInsn(IDIV);
                code.visitInsn(POP);
            }
            code.visitLabel(end);
            code.visitInsn(ICONST_M1);
            code.visitInsn(IRETURN);
            for (int i = 0; i < handlers.length; i++) {
                code.visitLabel(handlers[i]);
                code.visitIntInsn(SIPUSH, i);
                code.visitInsn(IRETURN);
            }
        });

        kind("100 nested dynamic constants", () -> nestedConstants(100, false).invoke(null, 0));
        kind("a dynamic constant that needs itself", () -> unwrapped(nestedConstants(1, true)));
        kind("300 superclasses", () -> new Chain().loadClass("C300").getSuperclass());
        show("255 dimensions", () -> Class.forName("[".repeat(255) + "I").getName().length());
        kind("256 dimensions", () -> Class.forName("[".repeat(256) + "I"));

        byte[] whole = empty("Named", "java/lang/Object", "Absent"), cut = Arrays.copyOf(whole, whole.length - 1);
        byte[] longer = Arrays.copyOf(empty("Named", "Absent"), 200);
        show("truncated, with the wrong name", () -> new Chain().define("Other", cut));
        show("truncated, with a missing interface", () -> new Chain().define("Named", cut));
        show("too long, with a missing superclass", () -> new Chain().define("Named", longer));
        show("a handle's member before its type", () -> unwrapped(handle(H_INVOKESTATIC, "Limits", "absent", "(LAbsent;)V")));
        show("a handle's field before its type", () -> unwrapped(handle(H_GETSTATIC, "Limits", "absent", "LAbsent;")));
        for (int kind : new int[] {H_INVOKEVIRTUAL, H_INVOKESPECIAL}) {
            show("a static method's handle", () -> unwrapped(handle(kind, "java/lang/Math", "abs", "(I)I")));
        }
        show("an instance method's handle", () -> unwrapped(handle(H_INVOKESTATIC, "java/lang/String", "length", "()I")));
        kind("a private method's handle", () -> unwrapped(handle(H_INVOKESTATIC, "Limits", "hidden", "()V")));
        show("truncated before its name", () -> new Chain().define("Other", Arrays.copyOf(whole, 30)));
    }

    /** Runs a method often enough to be compiled. */
    static void large(String name, Consumer<MethodVisitor> body) throws Throwable {
        Method method = method(V1_5, body);
        long sum = 0;
        for (int i = 0; i < 600; i++) {
            if (i == 550) letCompilerFinish();
            sum = sum * 31 + (int) method.invoke(null, i * 13 % 601);
        }
        System.out.println(name + ": " + sum);
    }

    static Method method(int version, Consumer<MethodVisitor> body) throws NoSuchMethodException {
        return new Classes("limits").define(classWith(version, body)).getMethod("run", int.class);
    }

    static byte[] classWith(int version, Consumer<MethodVisitor> body) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(version, ACC_PUBLIC, "Large", null, "java/lang/Object", null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run", "(I)I", null, null);
        body.accept(code);
        code.visitMaxs(0, 0);
        return writer.toByteArray();
    }

    public static int increment(MethodHandles.Lookup lookup, String name, Class<?> type, int inner) {
        return inner + 1;
    }

    static Method nestedConstants(int depth, boolean isCircular) throws NoSuchMethodException {
        String descriptor = "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Class;I)I";
        Handle bootstrap = new Handle(H_INVOKESTATIC, "Limits", "increment", descriptor, false);
        byte[] bytes = classWith(V17, code -> {
            Object constant = 0;
            for (int i = 0; i < depth; i++) constant = new ConstantDynamic("c", "I", bootstrap, constant);
            code.visitLdcInsn(constant);
            code.visitInsn(IRETURN);
        });
        // The file ends with the last bootstrap method's argument.
        ClassReader reader = new ClassReader(bytes);
        for (int index = 1; isCircular && index < reader.getItemCount(); index++) {
            if (bytes[reader.getItem(index) - 1] == 17) bytes[bytes.length - 1] = (byte) index;
        }
        return new Classes("limits").define(bytes).getMethod("run", int.class);
    }

    private static void hidden() {}

    static Method handle(int kind, String owner, String name, String descriptor) throws NoSuchMethodException {
        return method(V17, code -> {
            code.visitLdcInsn(new Handle(kind, owner, name, descriptor, false));
            code.visitInsn(ICONST_0);
            code.visitInsn(IRETURN);
        });
    }

    static Object unwrapped(Method method) throws Throwable {
        try {
            return method.invoke(null, 0);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    static byte[] empty(String name, String superclass, String... interfaces) {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(V17, ACC_PUBLIC, name, null, superclass, interfaces);
        return writer.toByteArray();
    }

    /** Has a class Cn, which extends Cn-1, for every n. */
    static class Chain extends ClassLoader {
        Class<?> define(String name, byte[] bytes) {
            return defineClass(name, bytes, 0, bytes.length);
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (!name.startsWith("C")) throw new ClassNotFoundException(name);
            Class<?> last = null;
            for (int i = 0; i <= Integer.parseInt(name.substring(1)); i++) {
                last = define("C" + i, empty("C" + i, i == 0 ? "java/lang/Object" : "C" + (i - 1)));
            }
            return last;
        }
    }
}
