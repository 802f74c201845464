// vm-options: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// javac-options: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// args: 0 40
// jdks: 17 21
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Random;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.Label;
import jdk.internal.org.objectweb.asm.MethodVisitor;
import jdk.internal.org.objectweb.asm.Opcodes;
import jdk.internal.org.objectweb.asm.Type;
import support.Check;
import support.Classes;

/**
 * Generates a counted loop over arrays from each seed in a range, with sums, exits, boxes and locks. Each is trained on
 * ranges that fit, and then given arrays that are the same and ranges that do not fit.
 */
public class RandomLoops implements Opcodes {
    public interface Loop {
        long run(Object[] arrays, int from, int to, int key);
    }

    private static final Class<?>[] ELEMENTS = {int.class, long.class, float.class, double.class, byte.class, char.class, short.class};
    private static final int LENGTH = 150, MARGIN = 6;
    /** The locals. There are two arrays of each element type. */
    private static final int FROM = 2, TO = 3, KEY = 4, COUNTER = 5, SUM = 6, LOCK = 8, OUTER = 9, ARRAYS = 10;

    private final Random random;
    private final int element;
    /** The type in which the loop computes. */
    private final Type type;
    private final Label next = new Label(), done = new Label();
    private MethodVisitor code;

    private RandomLoops(int seed) {
        random = new Random(seed * 0x9e37_79b9_7f4a_7c15L);
        element = random.nextInt(3) == 0 ? 0 : random.nextInt(ELEMENTS.length);
        type = Type.getType(ELEMENTS[element < 4 ? element : 0]);
    }

    public static void main(String[] args) throws Exception {
        int first = Integer.parseInt(args[0]);
        Loop[] loops = new Loop[Integer.parseInt(args[1]) - first];
        long[] trained = new long[loops.length];
        for (int i = 0; i < loops.length; i++) {
            loops[i] = (Loop) new Classes("generated").defineFromFile("Program", new RandomLoops(first + i).generate()).getConstructor().newInstance();
            trained[i] = digest(loops[i], 400, false, 0);
        }
        Check.letCompilerFinish();
        for (int i = 0; i < loops.length; i++) {
            long apart = digest(loops[i], 30, false, 0), same = digest(loops[i], 30, true, 0), wild = digest(loops[i], 60, true, 9);
            System.out.println("seed " + (first + i) + ": " + trained[i] + " " + apart + " " + same + " " + wild);
        }
    }

    private static long digest(Loop loop, int calls, boolean shared, int overrun) {
        Random random = new Random(calls);
        Object[] arrays = new Object[2 * ELEMENTS.length];
        for (int i = 0; i < arrays.length; i++) {
            arrays[i] = shared && i % 2 == 1 ? arrays[i - 1] : filled(ELEMENTS[i / 2], random);
        }
        long digest = 0;
        for (int call = 0; call < calls; call++) {
            int from = MARGIN - overrun + random.nextInt(call % 4 == 0 ? LENGTH : 20);
            try {
                digest = digest * 31 + loop.run(arrays, from, LENGTH - MARGIN + overrun - 1 - random.nextInt(20), random.nextInt());
            } catch (ArithmeticException | ArrayIndexOutOfBoundsException e) {
                digest++;
            }
        }
        return digest * 31 + Arrays.deepHashCode(arrays);
    }

    private static Object filled(Class<?> element, Random random) {
        Object array = Array.newInstance(element, LENGTH);
        for (int i = 0; i < LENGTH; i++) {
            int bits = random.nextInt();
            if (array instanceof char[] chars) chars[i] = (char) bits;
            else if (array instanceof byte[] || array instanceof short[]) Array.setByte(array, i, (byte) bits);
            else Array.setInt(array, i, bits);
        }
        return array;
    }

    private byte[] generate() {
        // Version 49 needs no stack map frames.
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V1_5, ACC_PUBLIC | ACC_SUPER, "Program", null, "java/lang/Object", new String[] {"RandomLoops$Loop"});
        code = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        code = writer.visitMethod(ACC_PUBLIC, "run", "([Ljava/lang/Object;III)J", null, null);
        for (int i = 0; i < 2 * ELEMENTS.length; i++) {
            code.visitVarInsn(ALOAD, 1);
            code.visitLdcInsn(i);
            code.visitInsn(AALOAD);
            code.visitTypeInsn(CHECKCAST, "[" + Type.getDescriptor(ELEMENTS[i / 2]));
            code.visitVarInsn(ASTORE, ARRAYS + i);
        }
        fromInt(KEY);
        code.visitVarInsn(type.getOpcode(ISTORE), SUM);
        code.visitLdcInsn(random.nextInt(4) == 0 ? 2 : 1);
        code.visitVarInsn(ISTORE, OUTER);
        Label again = new Label();
        code.visitLabel(again);
        loop();
        code.visitIincInsn(OUTER, -1);
        code.visitVarInsn(ILOAD, OUTER);
        code.visitJumpInsn(IFGT, again);
        code.visitVarInsn(type.getOpcode(ILOAD), SUM);
        code.visitInsn(new int[] {I2L, NOP, F2L, D2L}[element < 4 ? element : 0]);
        code.visitVarInsn(ILOAD, COUNTER);
        code.visitInsn(I2L);
        code.visitInsn(LXOR);
        code.visitInsn(LRETURN);
        code.visitMaxs(0, 0);
        return writer.toByteArray();
    }

    private void loop() {
        int stride = new int[] {1, 1, 1, 1, 1, -1, 2, -3}[random.nextInt(8)];
        Label test = new Label();
        code.visitVarInsn(ILOAD, stride > 0 ? FROM : TO);
        code.visitVarInsn(ISTORE, COUNTER);
        code.visitLabel(test);
        code.visitVarInsn(ILOAD, COUNTER);
        code.visitVarInsn(ILOAD, stride > 0 ? TO : FROM);
        code.visitJumpInsn(random.nextInt(4) == 0 ? stride > 0 ? IF_ICMPGT : IF_ICMPLT : stride > 0 ? IF_ICMPGE : IF_ICMPLE, done);
        for (int i = random.nextInt(3); i >= 0; i--) statement();
        code.visitLabel(next);
        code.visitIincInsn(COUNTER, stride);
        code.visitJumpInsn(GOTO, test);
        code.visitLabel(done);
    }

    private void statement() {
        switch (random.nextInt(16)) {
            case 0, 1, 2 -> {
                code.visitVarInsn(type.getOpcode(ILOAD), SUM);
                expression(2);
                operate();
                code.visitVarInsn(type.getOpcode(ISTORE), SUM);
            }
            case 3 -> {
                boolean leaves = random.nextBoolean();
                load(0);
                code.visitVarInsn(ILOAD, KEY);
                code.visitInsn(IXOR);
                code.visitLdcInsn(leaves ? 511 : 3);
                code.visitInsn(IAND);
                code.visitJumpInsn(IFEQ, leaves ? done : next);
            }
            case 4 -> locked();
            default -> store();
        }
    }

    private void locked() {
        Label start = new Label(), end = new Label(), handler = new Label(), after = new Label();
        code.visitTryCatchBlock(start, end, handler, null);
        code.visitTypeInsn(NEW, "Program");
        code.visitInsn(DUP);
        code.visitMethodInsn(INVOKESPECIAL, "Program", "<init>", "()V", false);
        code.visitInsn(DUP);
        code.visitVarInsn(ASTORE, LOCK);
        code.visitInsn(MONITORENTER);
        code.visitLabel(start);
        store();
        code.visitVarInsn(ALOAD, LOCK);
        code.visitInsn(MONITOREXIT);
        code.visitLabel(end);
        code.visitJumpInsn(GOTO, after);
        code.visitLabel(handler);
        code.visitVarInsn(ALOAD, LOCK);
        code.visitInsn(MONITOREXIT);
        code.visitInsn(ATHROW);
        code.visitLabel(after);
    }

    private void store() {
        place(element);
        expression(2);
        if (element >= 4 && random.nextBoolean()) code.visitInsn(I2B + element - 4);
        code.visitInsn(Type.getType(ELEMENTS[element]).getOpcode(IASTORE));
    }

    private void expression(int depth) {
        switch (random.nextInt(depth == 0 ? 8 : 20)) {
            case 0 -> fromInt(random.nextBoolean() ? KEY : COUNTER);
            case 1 -> {
                if (random.nextInt(4) == 0) code.visitVarInsn(type.getOpcode(ILOAD), SUM);
                else load(type == Type.INT_TYPE ? 4 + random.nextInt(3) : element);
            }
            case 2, 3, 4, 5, 6, 7 -> load(element);
            case 8 -> {
                expression(depth - 1);
                code.visitInsn(type.getOpcode(INEG));
            }
            case 9, 10 -> {
                expression(depth - 1);
                if (element == 2 || element == 3) return;
                if (random.nextBoolean()) code.visitVarInsn(ILOAD, KEY);
                else code.visitLdcInsn(random.nextInt(70));
                code.visitInsn(type.getOpcode(ISHL + 2 * random.nextInt(3)));
            }
            case 11 -> {
                String box = "java/lang/" + new String[] {"Integer", "Long", "Float", "Double"}[element < 4 ? element : 0];
                expression(depth - 1);
                code.visitMethodInsn(INVOKESTATIC, box, "valueOf", "(" + type + ")L" + box + ";", false);
                load(element);
                code.visitInsn(type.getSize() == 2 ? POP2 : POP);
                code.visitMethodInsn(INVOKEVIRTUAL, box, type.getClassName() + "Value", "()" + type, false);
            }
            default -> {
                expression(depth - 1);
                expression(depth - 1);
                operate();
            }
        }
    }

    private void operate() {
        int[] operations = {IADD, IADD, ISUB, IMUL, IDIV, IAND, IOR, IXOR, IXOR};
        int choice = random.nextInt(element == 2 || element == 3 ? 7 : 11) - 2;
        if (choice >= 0) code.visitInsn(type.getOpcode(operations[choice]));
        else code.visitMethodInsn(INVOKESTATIC, "java/lang/Math", choice == -1 ? "min" : "max", "(" + type + type + ")" + type, false);
    }

    private void fromInt(int local) {
        code.visitVarInsn(ILOAD, local);
        code.visitInsn(new int[] {NOP, I2L, I2F, I2D}[element < 4 ? element : 0]);
    }

    private void load(int kind) {
        place(kind);
        code.visitInsn(Type.getType(ELEMENTS[kind]).getOpcode(IALOAD));
    }

    private void place(int kind) {
        code.visitVarInsn(ALOAD, ARRAYS + 2 * kind + random.nextInt(2));
        code.visitVarInsn(ILOAD, COUNTER);
        if (random.nextBoolean()) {
            code.visitLdcInsn(random.nextInt(2 * MARGIN) - MARGIN);
            code.visitInsn(IADD);
        }
    }
}
