import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.ConstantDynamic;
import jdk.internal.org.objectweb.asm.Handle;
import jdk.internal.org.objectweb.asm.Label;
import jdk.internal.org.objectweb.asm.MethodVisitor;
import jdk.internal.org.objectweb.asm.Opcodes;
import jdk.internal.org.objectweb.asm.Type;

/** Turns bytecode written as text into class files, with the JDK's copy of ASM. docs/testing.md has the syntax. */
final class Assembler implements Opcodes {
    private static final Pattern TOKEN = Pattern.compile("\"[^\"]*\"|#.*|\\S+");
    private static final int GOTO_W = 200;
    private static final int JSR_W = 201;

    private final Path source;
    private final Path output;
    private final Deque<String> tokens = new ArrayDeque<>();
    private final Map<String, Label> labels = new HashMap<>();
    private ClassWriter writer;
    private String className;
    private MethodVisitor code;

    private Assembler(Path source, Path output) {
        this.source = source;
        this.output = output;
    }

    static void assemble(Path source, Path output) throws IOException {
        Assembler assembler = new Assembler(source, output);
        List<String> lines = Files.readAllLines(source);
        for (int i = 0; i < lines.size(); i++) {
            try {
                assembler.line(lines.get(i));
            } catch (RuntimeException e) {
                throw new IOException(source + ":" + (i + 1) + ": in this line, or the method before it", e);
            }
        }
        assembler.endClass();
    }

    private void line(String line) throws IOException {
        TOKEN.matcher(line).results().map(MatchResult::group).filter(t -> !t.startsWith("#")).forEach(tokens::add);
        while (!tokens.isEmpty()) {
            String word = next();
            if (word.startsWith(".")) {
                directive(word);
            } else if (word.endsWith(":")) {
                code.visitLabel(label(word.substring(0, word.length() - 1)));
            } else if (!word.equals("|")) {
                instruction(word);
            }
        }
    }

    private void directive(String word) throws IOException {
        switch (word) {
            case ".class" -> {
                endClass();
                int access = flags();
                className = next();
                int version = accept("version") ? number() : V17;
                String parent = accept("extends") ? next() : "java/lang/Object";
                List<String> interfaces = new ArrayList<>();
                while (accept("implements")) {
                    interfaces.add(next());
                }
                writer = new ClassWriter(version > V1_6 ? ClassWriter.COMPUTE_FRAMES : ClassWriter.COMPUTE_MAXS);
                writer.visit(version, access, className, null, parent, interfaces.toArray(String[]::new));
                writer.visitSource(source.getFileName().toString(), null);
            }
            case ".field" -> writer.visitField(flags(), next(), next(), null, accept("=") ? constant() : null);
            case ".method" -> {
                endMethod();
                code = writer.visitMethod(flags(), next(), next(), null, null);
            }
            case ".constructor" -> {
                endMethod();
                code = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
                code.visitVarInsn(ALOAD, 0);
                code.visitMethodInsn(INVOKESPECIAL, next(), "<init>", "()V", false);
                code.visitInsn(RETURN);
            }
            case ".catch" -> code.visitTryCatchBlock(label(), label(), label(), accept("any") ? null : next());
            case ".pad-pool" -> {
                for (int i = number(); i > 0; i--) {
                    writer.newUTF8("padding" + i);
                }
            }
            default -> throw new IllegalArgumentException("no directive " + word);
        }
    }

    private void instruction(String mnemonic) {
        int opcode = mnemonic.equals("goto_w") ? GOTO_W : mnemonic.equals("jsr_w") ? JSR_W : asm(mnemonic);
        if (opcode >= ILOAD && opcode <= ALOAD || opcode >= ISTORE && opcode <= ASTORE || opcode == RET) {
            code.visitVarInsn(opcode, number());
        } else if (opcode >= IFEQ && opcode <= JSR || opcode >= IFNULL) {
            code.visitJumpInsn(opcode, label());
        } else if (opcode >= GETSTATIC && opcode <= PUTFIELD) {
            code.visitFieldInsn(opcode, next(), next(), next());
        } else if (opcode >= INVOKEVIRTUAL && opcode <= INVOKEINTERFACE) {
            boolean inInterface = accept("interface") || opcode == INVOKEINTERFACE;
            code.visitMethodInsn(opcode, next(), next(), next(), inInterface);
        } else {
            switch (opcode) {
                case BIPUSH, SIPUSH -> code.visitIntInsn(opcode, number());
                case NEWARRAY -> code.visitIntInsn(opcode, asm("t_" + next()));
                case NEW, ANEWARRAY, CHECKCAST, INSTANCEOF -> code.visitTypeInsn(opcode, next());
                case MULTIANEWARRAY -> code.visitMultiANewArrayInsn(next(), number());
                case IINC -> code.visitIincInsn(number(), number());
                case LDC -> code.visitLdcInsn(constant());
                case INVOKEDYNAMIC -> code.visitInvokeDynamicInsn(next(), next(), handle(), arguments());
                case TABLESWITCH -> {
                    int low = number();
                    Label otherwise = label();
                    Label[] targets = tokens.stream().map(this::label).toArray(Label[]::new);
                    tokens.clear();
                    code.visitTableSwitchInsn(low, low + targets.length - 1, otherwise, targets);
                }
                case LOOKUPSWITCH -> {
                    Label otherwise = label();
                    int[] keys = new int[tokens.size() / 2];
                    Label[] targets = new Label[keys.length];
                    for (int i = 0; i < keys.length; i++) {
                        keys[i] = number();
                        targets[i] = label();
                    }
                    code.visitLookupSwitchInsn(otherwise, keys, targets);
                }
                default -> code.visitInsn(opcode);
            }
        }
    }

    private Object constant() {
        String kind = next();
        return switch (kind) {
            case "int" -> Integer.valueOf(next());
            case "long" -> Long.valueOf(next());
            case "float" -> Float.valueOf(next());
            case "double" -> Double.valueOf(next());
            case "string" -> next().replace("\"", "");
            case "class" -> Type.getObjectType(next());
            case "methodtype" -> Type.getMethodType(next());
            case "handle" -> handle();
            case "dynamic" -> new ConstantDynamic(next(), next(), handle(), arguments());
            default -> throw new IllegalArgumentException("no kind of constant " + kind);
        };
    }

    private Handle handle() {
        int kind = asm("h_" + next());
        boolean inInterface = accept("interface") || kind == H_INVOKEINTERFACE;
        return new Handle(kind, next(), next(), next(), inInterface);
    }

    private Object[] arguments() {
        List<Object> arguments = new ArrayList<>();
        if (accept("{")) {
            while (!accept("}")) {
                arguments.add(constant());
            }
        }
        return arguments.toArray();
    }

    private int flags() {
        int flags = 0;
        while (tokens.element().matches("public|private|protected|static|final|super|synchronized|native|interface|abstract")) {
            flags |= asm("acc_" + next());
        }
        return flags;
    }

    private void endMethod() {
        if (code != null) {
            code.visitMaxs(0, 0);
            code.visitEnd();
        }
        code = null;
        labels.clear();
    }

    private void endClass() throws IOException {
        if (writer != null) {
            endMethod();
            Path file = output.resolve(className + ".class");
            Files.createDirectories(file.getParent());
            Files.write(file, writer.toByteArray());
        }
    }

    /** The value of one of ASM's named constants. */
    private static int asm(String name) {
        try {
            return Opcodes.class.getField(name.toUpperCase(Locale.ROOT)).getInt(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalArgumentException("unknown word " + name);
        }
    }

    private String next() {
        return tokens.remove();
    }

    private boolean accept(String word) {
        return word.equals(tokens.peek()) && tokens.remove(word);
    }

    private int number() {
        return Integer.parseInt(next());
    }

    private Label label() {
        return label(next());
    }

    private Label label(String name) {
        return labels.computeIfAbsent(name, unused -> new Label());
    }
}
