// vm-options: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// javac-options: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// args: 0 24
// jdks: 17 21
import java.util.Arrays;
import java.util.Random;
import java.util.function.LongUnaryOperator;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.Label;
import jdk.internal.org.objectweb.asm.MethodVisitor;
import jdk.internal.org.objectweb.asm.Opcodes;
import support.Check;
import support.Classes;

/**
 * Generates a method from each seed in a range: random expressions in blocks that jump anywhere, under random handlers.
 * Each is trained on a few inputs and then given others, so that it is compiled on a profile that turns out wrong.
 */
public class RandomPrograms implements Opcodes {
    private static final int INT = 0, LONG = 1, FLOAT = 2, DOUBLE = 3;
    private static final String DESCRIPTORS = "IJFD";
    private static final int[] ARRAY_TYPES = {T_INT, T_LONG, T_FLOAT, T_DOUBLE};
    private static final int[][] CONVERSIONS = {{NOP, I2L, I2F, I2D}, {L2I, NOP, L2F, L2D}, {F2I, F2L, NOP, F2D}, {D2I, D2L, D2F, NOP}};
    private static final long[] EDGES = {0, 1, -1, 2, 3, 7, 31, 64, 255, -32768, Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE};

    /** Local 0 is {@code this} and 1 the argument. Then come the fuel, an array of each type, and the variables. */
    private static final int FUEL = 3, ARRAYS = 4, VARIABLES = 8, VARIABLES_PER_TYPE = 3;

    private final Random random;
    private final Label[] blocks;
    private MethodVisitor code;

    private RandomPrograms(int seed) {
        random = new Random(seed * 0x9e37_79b9_7f4a_7c15L);
        blocks = new Label[4 + random.nextInt(6)];
        Arrays.setAll(blocks, i -> new Label());
    }

    public static void main(String[] args) throws Exception {
        int first = Integer.parseInt(args[0]);
        LongUnaryOperator[] programs = new LongUnaryOperator[Integer.parseInt(args[1]) - first];
        long[] trained = new long[programs.length];
        for (int i = 0; i < programs.length; i++) {
            Class<?> type = new Classes("generated").defineFromFile("Program", new RandomPrograms(first + i).generate());
            programs[i] = (LongUnaryOperator) type.getConstructor().newInstance();
            trained[i] = digest(programs[i], 3000, 1);
        }
        Check.letCompilerFinish();
        for (int i = 0; i < programs.length; i++) {
            System.out.println("seed " + (first + i) + ": " + trained[i] + " " + digest(programs[i], 200, -1));
        }
    }

    private static long digest(LongUnaryOperator program, int calls, long inputMask) {
        long digest = 0;
        for (long i = 0; i < calls; i++) {
            digest = digest * 31 + program.applyAsLong((i + 1) * 0x2545_f491_4f6c_dd1dL >> (i & 62) & inputMask);
        }
        return digest;
    }

    public static final RuntimeException FAILURE = new IllegalStateException();

    public static int call(int a, int b) { if ((a ^ b) % 8 == 3) throw FAILURE; return a - b; }
    public static long call(long a, long b) { return a < b ? a * 3 : b ^ a; }
    public static float call(float a, float b) { return a > b ? b : a + 1; }
    public static synchronized double call(double a, double b) { if (a == b + 1) throw FAILURE; return a / 2 + b; }

    private byte[] generate() {
        // Version 49 needs no stack map frames.
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V1_5, ACC_PUBLIC | ACC_SUPER, "Program", null, "java/lang/Object", new String[] {"java/util/function/LongUnaryOperator"});
        for (int type = INT; type <= DOUBLE; type++) {
            writer.visitField(0, "field", descriptor(type), null, null);
        }
        code = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        code = writer.visitMethod(ACC_PUBLIC, "applyAsLong", "(J)J", null, null);
        body();
        code.visitMaxs(0, 0);
        return writer.toByteArray();
    }

    private void body() {
        Label end = new Label();
        Label[] handlers = {new Label(), new Label(), new Label()};
        for (int i = 0; i < 2; i++) {
            int from = random.nextInt(blocks.length - 1);
            Label to = blocks[from + 1 + random.nextInt(blocks.length - 1 - from)];
            code.visitTryCatchBlock(blocks[from], to, handlers[i], i == 0 ? "java/lang/IllegalStateException" : null);
        }
        code.visitTryCatchBlock(blocks[0], end, handlers[2], "java/lang/RuntimeException");

        code.visitIntInsn(BIPUSH, 6);
        code.visitVarInsn(ISTORE, FUEL);
        for (int type = INT; type <= DOUBLE; type++) {
            code.visitIntInsn(BIPUSH, 8);
            code.visitIntInsn(NEWARRAY, ARRAY_TYPES[type]);
            code.visitVarInsn(ASTORE, ARRAYS + type);
            for (int i = 0; i < VARIABLES_PER_TYPE; i++) {
                code.visitVarInsn(LLOAD, 1);
                code.visitLdcInsn(1L + random.nextInt(1000));
                code.visitInsn(i == 0 ? LREM : LADD);
                code.visitInsn(CONVERSIONS[LONG][type]);
                code.visitVarInsn(ISTORE + type, variable(type, i));
            }
        }
        for (Label block : blocks) {
            code.visitLabel(block);
            code.visitIincInsn(FUEL, -1);
            code.visitVarInsn(ILOAD, FUEL);
            code.visitJumpInsn(IFLT, end);
            for (int i = random.nextInt(3); i >= 0; i--) {
                statement();
            }
            jump();
        }

        code.visitLabel(end);
        code.visitInsn(LCONST_0);
        for (int type = INT; type <= DOUBLE; type++) {
            for (int i = 0; i < VARIABLES_PER_TYPE; i++) {
                code.visitLdcInsn(1_000_003L);
                code.visitInsn(LMUL);
                code.visitVarInsn(ILOAD + type, variable(type, i));
                if (type >= FLOAT) {
                    code.visitInsn(CONVERSIONS[type][DOUBLE]);
                    code.visitMethodInsn(INVOKESTATIC, "java/lang/Double", "doubleToLongBits", "(D)J", false);
                } else {
                    code.visitInsn(CONVERSIONS[type][LONG]);
                }
                code.visitInsn(LADD);
            }
        }
        code.visitInsn(LRETURN);
        for (Label handler : handlers) {
            code.visitLabel(handler);
            code.visitInsn(POP);
            code.visitIincInsn(variable(INT), 1 + random.nextInt(100));
            code.visitJumpInsn(GOTO, block());
        }
    }

    private void statement() {
        int type = random.nextInt(4);
        switch (random.nextInt(6)) {
            case 0 -> {
                element(type);
                expression(type, 2);
                code.visitInsn(IASTORE + type);
            }
            case 1 -> {
                code.visitVarInsn(ALOAD, 0);
                expression(type, 2);
                code.visitFieldInsn(PUTFIELD, "Program", "field", descriptor(type));
            }
            default -> {
                expression(type, 3);
                code.visitVarInsn(ISTORE + type, variable(type));
            }
        }
    }

    private void jump() {
        if (random.nextInt(5) == 0) {
            expression(INT, 1);
            code.visitInsn(ICONST_3);
            code.visitInsn(IAND);
            Label next = new Label();
            code.visitTableSwitchInsn(0, 2, next, block(), block(), block());
            code.visitLabel(next);
        } else {
            branch(block(), 1);
        }
    }

    private void branch(Label target, int depth) {
        int type = random.nextInt(4);
        expression(type, depth);
        expression(type, depth);
        if (type != INT) {
            code.visitInsn(type == LONG ? LCMP : (type == FLOAT ? FCMPL : DCMPL) + random.nextInt(2));
        }
        code.visitJumpInsn((type == INT ? IF_ICMPEQ : IFEQ) + random.nextInt(6), target);
    }

    /** The opcodes of one operation are consecutive, in the order of the types. */
    private void expression(int type, int depth) {
        switch (depth == 0 ? random.nextInt(4) : 4 + random.nextInt(12)) {
            case 0 -> {
                long edge = EDGES[random.nextInt(EDGES.length)];
                code.visitLdcInsn(new Object[] {(int) edge, edge, edge / 2f, edge / 4d}[type]);
            }
            case 1, 2, 3 -> code.visitVarInsn(ILOAD + type, variable(type));
            case 4 -> {
                element(type);
                code.visitInsn(IALOAD + type);
            }
            case 5 -> {
                code.visitVarInsn(ALOAD, 0);
                code.visitFieldInsn(GETFIELD, "Program", "field", descriptor(type));
            }
            case 6 -> {
                int from = random.nextInt(4);
                expression(from, depth - 1);
                code.visitInsn(CONVERSIONS[from][type]);
                code.visitInsn(type == INT && random.nextBoolean() ? I2B + random.nextInt(3) : INEG + type);
            }
            case 7 -> {
                expression(type, depth - 1);
                code.visitInsn(type == LONG || type == DOUBLE ? DUP2 : DUP);
                code.visitVarInsn(ISTORE + type, variable(type));
            }
            case 8 -> {
                Label otherwise = new Label(), join = new Label();
                branch(otherwise, 0);
                expression(type, depth - 1);
                code.visitJumpInsn(GOTO, join);
                code.visitLabel(otherwise);
                expression(type, depth - 1);
                code.visitLabel(join);
            }
            case 9 -> {
                expression(type, depth - 1);
                expression(type, depth - 1);
                code.visitMethodInsn(INVOKESTATIC, "RandomPrograms", "call", "(TT)T".replace("T", descriptor(type)), false);
            }
            default -> {
                int[] operations = {IADD, ISUB, IMUL, IADD, ISUB, IDIV, IREM, IAND, IOR, IXOR, ISHL, ISHR, IUSHR};
                int operation = operations[random.nextInt(type >= FLOAT ? 7 : operations.length)];
                expression(type, depth - 1);
                expression(operation >= ISHL && operation <= IUSHR ? INT : type, depth - 1);
                code.visitInsn(operation + type);
            }
        }
    }

    /** Pushes an array and an index that now and then is outside it. */
    private void element(int type) {
        code.visitVarInsn(ALOAD, ARRAYS + type);
        code.visitVarInsn(ILOAD, variable(INT));
        code.visitIntInsn(BIPUSH, random.nextInt(8) == 0 ? 9 : 7);
        code.visitInsn(IAND);
    }

    private Label block() {
        return blocks[random.nextInt(blocks.length)];
    }

    private int variable(int type) {
        return variable(type, random.nextInt(VARIABLES_PER_TYPE));
    }

    private static int variable(int type, int index) {
        return VARIABLES + 2 * (type * VARIABLES_PER_TYPE + index);
    }

    private static String descriptor(int type) {
        return DESCRIPTORS.substring(type, type + 1);
    }
}
