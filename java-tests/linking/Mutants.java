// args: 0 3000
// javac-options: -g -parameters -XDstringConcat=indyWithConstants --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED --add-exports=java.base/jdk.internal.org.objectweb.asm.tree=ALL-UNNAMED
// vm-options: -Xmx64m --add-opens=java.base/java.lang.invoke=ALL-UNNAMED --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED --add-exports=java.base/jdk.internal.org.objectweb.asm.tree=ALL-UNNAMED
// modes: default
// jdks: 17 21
import java.io.IOException;
import java.io.InputStream;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntUnaryOperator;
import jdk.internal.org.objectweb.asm.ClassReader;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.Opcodes;
import jdk.internal.org.objectweb.asm.tree.*;
import support.Classes;

/**
 * Damages valid classes, and compares what defining and linking each throws with what the JDK's own VM throws. One that
 * links is looked at through reflection, and one made from this file's seeds is also run.
 *
 * <p>Usage: {@code Mutants FIRST COUNT [list]}. A mutant depends only on its number. With {@code list}, it prints this
 * VM's outcomes. Not all need agree: among several faulty methods, which one HotSpot finds first depends on addresses.
 */
public class Mutants {
    static final String[] OWN = {
        "SeedArithmetic", "SeedArithmetic", "SeedObjects", "SeedObjects", "SeedObjects$Inner", "SeedHandlers", "SeedHandlers",
        "SeedModern", "SeedShape", "SeedBox", "SeedColour", "SeedNote", "SeedOld", "SeedOld",
    };
    /** Classes of java.util, which are renamed so that any loader may define them. */
    static final String[] BORROWED = {
        "AbstractQueue", "AbstractSequentialList", "ArrayList$Itr", "Base64", "ComparableTimSort", "Currency$1", "Enumeration",
        "EventObject", "HashMap$Node", "HashSet", "LinkedList$ListItr", "Objects", "Observable", "OptionalLong", "Stack",
        "StringJoiner", "StringTokenizer", "TimerThread", "TreeMap$Entry", "concurrent/TimeUnit", "concurrent/Semaphore",
        "concurrent/CyclicBarrier", "concurrent/ForkJoinWorkerThread", "function/Predicate", "zip/CheckedInputStream",
    };
    static final Map<String, byte[]> FILES = new HashMap<>();
    static MethodHandles.Lookup lookup;

    public static void main(String[] args) throws Exception {
        var field = MethodHandles.Lookup.class.getDeclaredField("IMPL_LOOKUP");
        field.setAccessible(true);
        lookup = (MethodHandles.Lookup) field.get(null);
        int first = Integer.parseInt(args[0]), count = Integer.parseInt(args[1]);
        if (args.length > 2) {
            for (int number = first; number < first + count; number++) System.out.println(judge(number));
            return;
        }
        String asm = "--add-exports=java.base/jdk.internal.org.objectweb.asm";
        var reference = new ProcessBuilder(System.getProperty("java.home") + "/bin/java", "-Xmx64m", "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1", "-Xlog:disable", "--add-opens=java.base/java.lang.invoke=ALL-UNNAMED", asm + "=ALL-UNNAMED",
                asm + ".tree=ALL-UNNAMED", "-cp", System.getProperty("java.class.path"), "Mutants", args[0], args[1], "list");
        var lines = reference.redirectError(ProcessBuilder.Redirect.INHERIT).start().inputReader();
        int valid = 0, otherVerdict = 0, unsound = 0, otherRun = 0;
        for (int number = first; number < first + count; number++) {
            String ours = judge(number), theirs = lines.readLine();
            String verdict = ours.split(" ")[1], expected = theirs.split(" ")[1];
            valid += expected.equals("linked") ? 1 : 0;
            if (!ours.equals(theirs)) {
                System.err.println(number + " here:  " + ours + "\n" + number + " there: " + theirs);
                otherRun += verdict.equals(expected) ? 1 : 0;
                otherVerdict += verdict.equals(expected) ? 0 : 1;
                unsound += verdict.equals("linked") && !expected.equals("linked") ? 1 : 0;
            }
        }
        System.err.println(count + " mutants, " + valid + " valid, " + otherVerdict + " with another verdict");
        System.out.println("a tenth are valid: " + (valid * 10L >= count));
        System.out.println("99.5% get the same verdict: " + (otherVerdict * 200L <= count));
        System.out.println("accepted here and rejected there: " + unsound);
        System.out.println("run differently: " + otherRun);
    }

    static String judge(int number) throws Exception {
        var random = new SplittableRandom(number);
        boolean isOwn = random.nextInt(3) > 0;
        String name = isOwn ? OWN[random.nextInt(OWN.length)] : "seed/util/" + BORROWED[random.nextInt(BORROWED.length)];
        byte[] bytes = new Mutator(file(name), random).mutate();
        Class<?> type;
        try {
            type = link(name, bytes);
        } catch (LinkageError | SecurityException e) {
            return name + " " + e.getClass().getSimpleName();
        }
        reflect(type);
        return name + " linked" + (isOwn ? run(name, bytes) : "");
    }

    static Class<?> link(String name, byte[] bytes) {
        Class<?> type = new Loader().define(name, bytes);
        try {
            // Looking for a method links its class, and does not initialise it.
            lookup.findStatic(type, "no such method", MethodType.methodType(void.class));
            throw new AssertionError();
        } catch (NoSuchMethodException e) {
            return type;
        } catch (IllegalAccessException e) {
            throw (LinkageError) e.getCause();
        }
    }

    /** The VM decodes these attributes only on request. Any exception will do, but it must survive. */
    static void reflect(Class<?> type) {
        Runnable[] questions = {
            type::getDeclaredFields, type::getDeclaredConstructors, type::getDeclaredClasses, type::getDeclaringClass,
            type::getEnclosingMethod, type::getNestMembers, type::getPermittedSubclasses, type::getRecordComponents,
            type::getSimpleName, type::getModifiers, type::getGenericInterfaces,
            () -> Arrays.stream(type.getDeclaredMethods()).forEach(Method::getParameters),
        };
        for (Runnable question : questions) {
            try {
                question.run();
            } catch (RuntimeException | LinkageError e) {
                continue;
            }
        }
    }

    /** Calls each static method that takes two ints. */
    static String run(String name, byte[] bytes) {
        Method[] methods;
        try {
            methods = link(name, metered(bytes)).getDeclaredMethods();
        } catch (RuntimeException | LinkageError e) {
            return "";
        }
        Arrays.sort(methods, Comparator.comparing(Method::getName).thenComparing(Method::toString));
        StringBuilder outcomes = new StringBuilder();
        for (Method method : methods) {
            if (Modifier.isStatic(method.getModifiers()) && Arrays.equals(method.getParameterTypes(), new Class<?>[] {int.class, int.class})) {
                method.setAccessible(true);
                for (int[] pair : new int[][] {{7, 3}, {-2, 0}, {12, 9}}) {
                    Fuel.left = 300;
                    outcomes.append(' ').append(call(method, pair));
                }
            }
        }
        return outcomes.toString();
    }

    static Object call(Method method, int[] pair) {
        try {
            Object result = method.invoke(null, pair[0], pair[1]);
            return result instanceof Number ? result : "object";
        } catch (InvocationTargetException e) {
            return e.getCause().getClass().getSimpleName();
        } catch (IllegalAccessException | LinkageError e) {
            return e.getClass().getSimpleName();
        }
    }

    public static class Fuel {
        static final Error SPENT = new Error();
        static int left;

        public static void burn() {
            if (--left < 0) throw SPENT;
        }
    }

    /** Makes every method end: entries, jumps and handlers burn fuel, and none of its handlers catches running out. */
    static byte[] metered(byte[] bytes) {
        ClassNode type = new ClassNode();
        new ClassReader(bytes).accept(type, ClassReader.SKIP_DEBUG);
        for (MethodNode method : type.methods) {
            InsnList code = method.instructions;
            if (code.size() == 0) continue;
            List<AbstractInsnNode> places = new ArrayList<>(List.of(instructionAt(code.getFirst())));
            method.tryCatchBlocks.forEach(block -> places.add(instructionAt(block.handler)));
            for (AbstractInsnNode each : code.toArray()) {
                if (each.getOpcode() >= Opcodes.IFEQ && each.getOpcode() <= Opcodes.LOOKUPSWITCH || each.getOpcode() >= Opcodes.IFNULL) {
                    places.add(each);
                }
            }
            LabelNode exit = new LabelNode();
            for (AbstractInsnNode place : places) {
                LabelNode start = new LabelNode(), end = new LabelNode();
                code.insertBefore(place, start);
                code.insertBefore(place, new MethodInsnNode(Opcodes.INVOKESTATIC, "Mutants$Fuel", "burn", "()V"));
                code.insertBefore(place, end);
                // A constructor's handler would need a frame of its own. No seed has a handler there to escape from.
                if (!method.name.equals("<init>")) {
                    method.tryCatchBlocks.add(0, new TryCatchBlockNode(start, end, exit, null));
                }
            }
            code.add(exit);
            if ((type.version & 0xffff) >= 50) {
                code.add(new FrameNode(Opcodes.F_FULL, 0, new Object[0], 1, new Object[] {"java/lang/Throwable"}));
            }
            code.add(new InsnNode(Opcodes.ATHROW));
            method.maxStack = Math.max(method.maxStack, 1);
        }
        ClassWriter writer = new ClassWriter(0);
        type.accept(writer);
        return writer.toByteArray();
    }

    /** Passes over a new, which must stay at the label that frames know it by. */
    static AbstractInsnNode instructionAt(AbstractInsnNode node) {
        return node.getOpcode() < 0 || node.getOpcode() == Opcodes.NEW ? instructionAt(node.getNext()) : node;
    }

    /** A seed, or null. */
    static byte[] file(String name) {
        return FILES.computeIfAbsent(name, absent -> {
            String resource = (name.startsWith("seed/util/") ? name.replace("seed/", "java/") : name) + ".class";
            try (InputStream in = name.toLowerCase().startsWith("seed") ? ClassLoader.getSystemResourceAsStream(resource) : null) {
                String text = in == null ? null : new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
                boolean renames = !resource.equals(name + ".class");
                return text == null ? null : (renames ? text.replace("java/util/", "seed/util/") : text).getBytes(StandardCharsets.ISO_8859_1);
            } catch (IOException | IllegalArgumentException e) {
                return null;
            }
        });
    }

    /** Has its own copy of each seed. */
    static class Loader extends Classes {
        Loader() {
            super("mutant");
        }

        Class<?> define(String name, byte[] bytes) {
            return defineClass(name.replace('/', '.'), bytes, 0, bytes.length);
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            Class<?> loaded = findLoadedClass(name);
            byte[] bytes = loaded == null && name.regionMatches(true, 0, "seed", 0, 4) ? file(name.replace('.', '/')) : null;
            return loaded != null ? loaded : bytes != null ? define(name, bytes) : super.loadClass(name, resolve);
        }
    }
}

/** Knows just enough of a valid class file to aim its changes. */
class Mutator {
    /** The length of each instruction by opcode, or 0 if it varies. */
    static final String LENGTHS = "1".repeat(16) + "23233" + "2".repeat(5) + "1".repeat(28) + "2".repeat(5) + "1".repeat(73) + "3"
            + "1".repeat(20) + "3".repeat(16) + "200" + "1".repeat(6) + "3".repeat(7) + "55323113311043355";

    final SplittableRandom random;
    final ByteBuffer file;
    /** The offsets of constants' tags, of instructions, of access flags, and of the numbers in Code attributes. */
    final List<Integer> constants = new ArrayList<>(), instructions = new ArrayList<>(), flags = new ArrayList<>(), tables = new ArrayList<>();
    final int poolEnd;

    Mutator(byte[] seed, SplittableRandom random) {
        this.random = random;
        file = ByteBuffer.wrap(seed.clone());
        ClassReader reader = new ClassReader(seed);
        for (int index = 0; index < reader.getItemCount(); index++) {
            constants.add(Math.max(reader.getItem(index) - 1, 0));
        }
        flags.add(poolEnd = reader.header);
        char[] buffer = new char[reader.getMaxStringLength()];
        int at = poolEnd + 8 + 2 * file.getChar(poolEnd + 6);
        for (int kind = 0; kind < 2; kind++) {
            int members = file.getChar(at);
            for (at += 2; members > 0; members--) {
                flags.add(at);
                int attributes = file.getChar(at + 6);
                for (at += 8; attributes > 0; attributes--) {
                    int end = at + 6 + file.getInt(at + 2);
                    if (reader.readUTF8(at, buffer).equals("Code")) indexCode(at + 6, end);
                    at = end;
                }
            }
        }
    }

    void indexCode(int start, int end) {
        tables.addAll(List.of(start + 1, start + 3));
        int code = start + 8, codeEnd = code + file.getInt(start + 4);
        for (int at = code; at < codeEnd; ) {
            instructions.add(at);
            int opcode = file.get(at) & 0xff, aligned = code + (at - code + 4 & ~3);
            at = switch (opcode) {
                case Opcodes.TABLESWITCH -> aligned + 16 + 4 * (file.getInt(aligned + 8) - file.getInt(aligned + 4));
                case Opcodes.LOOKUPSWITCH -> aligned + 8 + 8 * file.getInt(aligned + 4);
                case 196 -> at + ((file.get(at + 1) & 0xff) == Opcodes.IINC ? 6 : 4);
                default -> at + length(opcode);
            };
        }
        for (int at = codeEnd; at < end; at++) tables.add(at);
    }

    static int length(int opcode) {
        return opcode < LENGTHS.length() ? LENGTHS.charAt(opcode) - '0' : -1;
    }

    byte[] mutate() {
        if (random.nextInt(4) == 0) {
            boolean isModern = constants.stream().anyMatch(at -> at != 0 && file.get(at) >= 15);
            file.putChar(6, (char) (isModern ? random.nextInt(51, 62) : random.nextInt(46, 53)));
        }
        for (int changes = random.nextInt(8) == 0 ? 2 : 1; changes > 0; changes--) change();
        byte[] bytes = file.array();
        return random.nextInt(50) == 0 ? Arrays.copyOf(bytes, random.nextInt(bytes.length + 100)) : bytes;
    }

    void change() {
        int at = instructions.isEmpty() ? 0 : pick(instructions), length = length(file.get(at) & 0xff);
        switch (instructions.isEmpty() ? random.nextInt(5) : random.nextInt(14)) {
            case 0 -> nudge(random.nextInt(file.limit()));
            case 1 -> nudge(random.nextInt(poolEnd, file.limit()));
            case 2 -> nudge(pick(constants) + random.nextInt(5));
            case 3 -> {
                int place = pick(flags);
                file.putChar(place, (char) (file.getChar(place) ^ 1 << random.nextInt(16)));
            }
            case 4 -> redirect(random.nextBoolean() ? random.nextInt(poolEnd, file.limit() - 1) : pick(constants) + 1 + 2 * random.nextInt(2));
            case 5, 6 -> nudge(pick(tables));
            case 7 -> nudge(at + random.nextInt(Math.max(length, 1)));
            case 8, 9 -> {
                for (int tries = 0; tries < 20 && length(file.get(at) & 0xff) < 2; tries++) at = pick(instructions);
                if ((file.get(at) & 0xff) >= Opcodes.GETSTATIC) redirect(at + 1);
                else nudge(at + Math.max(length(file.get(at) & 0xff), 1) - 1);
            }
            default -> {
                // A near opcode often takes the same types.
                for (int tries = 0; tries < 20; tries++) {
                    int opcode = random.nextInt(3) == 0 ? random.nextInt(202) : (file.get(at) + random.nextInt(-8, 9)) & 0xff;
                    if (length(opcode) == length && (byte) opcode != file.get(at)) {
                        file.put(at, (byte) opcode);
                        break;
                    }
                }
            }
        }
    }

    /** If there is a constant's index at this place, makes it that of another with the same tag. */
    void redirect(int at) {
        int index = file.getChar(at), other = random.nextInt(constants.size());
        for (int tries = 0; tries < 100 && index < constants.size(); tries++, other = random.nextInt(constants.size())) {
            if (other != index && file.get(constants.get(other)) == file.get(constants.get(index))) break;
        }
        file.putChar(at, (char) other);
    }

    void nudge(int at) {
        int old = file.get(at);
        file.put(at, (byte) switch (random.nextInt(4)) {
            case 0 -> random.nextInt(256);
            case 1 -> old ^ 1 << random.nextInt(8);
            default -> old + (random.nextBoolean() ? 1 : -1) * random.nextInt(1, 4);
        });
    }

    int pick(List<Integer> offsets) {
        return offsets.get(random.nextInt(offsets.size()));
    }
}

class SeedArithmetic {
    static final long BIG = 1L << 40;
    static double scale = 1.5;

    static long mixed(int a, int b) {
        long l = a * BIG + (b << 3) - (a >>> b);
        float f = a / 2f - b;
        double d = f * scale + l % 7;
        for (int i = 0; i < a; i += 2) {
            l ^= l >> i | (short) (i * 9001) & (byte) b;
            d = d > f ? d - i : -d;
        }
        return l + (long) d + (char) f + a % (b + 1);
    }

    static int arrays(int a, int b) {
        int[] ints = new int[b + 2];
        long[][] longs = new long[2][3];
        byte[] bytes = {1, -2, 3};
        double[] doubles = {a, b};
        for (int i = 0; i < ints.length; i++) {
            ints[i] += bytes[i % 3] * a;
            longs[i & 1][i % 3] = ints[i]++ + (long) doubles[i & 1]--;
        }
        return ints[b] + (int) longs[1][1];
    }

    static int switches(int a, int b) {
        switch (a & 7) {
            case 4: b += 300;
            case 5: b *= 3; break;
            case 6: return -b;
            case 7: b--;
        }
        switch (b) {
            case 2: return a;
            case 927: return b - a;
            default: return a < b == (b != 0) ? 1 : 0;
        }
    }
}

class SeedObjects extends java.util.AbstractList<Object> implements Comparable<SeedObjects>, Cloneable {
    private final int size;
    protected volatile long total;
    Object link;
    boolean flag;

    SeedObjects(int size, Object link) {
        this.size = size > 0 ? size : -size;
        this.link = link;
    }

    class Inner {
        int twice() {
            return size * 2 + modCount;
        }
    }

    @Override public Object get(int index) { return index == 0 ? link : "item"; }
    @Override public int size() { return size; }
    @Override public int compareTo(SeedObjects other) { return size - other.size; }

    static long fields(int a, int b) throws CloneNotSupportedException {
        SeedObjects one = new SeedObjects(a, b > 0 ? "text" : null), two = (SeedObjects) one.clone();
        two.link = one;
        two.flag = one.link instanceof String;
        one.total += two.new Inner().twice() + one.modCount++;
        return one.total + (two.flag ? two.compareTo(new SeedObjects(b, two)) : 5);
    }

    static int casts(int a, int b) {
        List<Object> list = a > b ? new SeedObjects(b, "first") : new ArrayList<>();
        Object[] array = a > 10 ? new Integer[2] : new CharSequence[2];
        array[1] = list.isEmpty() ? null : list.get(0);
        return array[1] == null ? list.size() : ((CharSequence) array[1]).length();
    }
}

class SeedHandlers implements AutoCloseable {
    static int closed;

    @Override public synchronized void close() { closed++; }

    static int nested(int a, int b) {
        long kept = a;
        try (SeedHandlers resource = new SeedHandlers()) {
            synchronized (resource) {
                kept += a / b;
                if (a > 10) throw new IllegalStateException();
            }
        } catch (ArithmeticException | IllegalStateException e) {
            kept = -kept;
        } finally {
            kept *= 3;
        }
        return (int) kept + closed;
    }

    static int retries(int a, int b) {
        int[] table = new int[4];
        while (true) {
            try {
                return table[a] + b;
            } catch (ArrayIndexOutOfBoundsException e) {
                a /= 2;
                b++;
            }
        }
    }
}

@Retention(RetentionPolicy.RUNTIME)
@interface SeedNote {
    String[] value() default {"none"};
    SeedColour colour() default SeedColour.RED;
}

enum SeedColour { RED, GREEN }

sealed interface SeedShape permits SeedBox {
    int SIDES = 4;

    int width();

    default int around() { return sides() * width(); }

    private int sides() { return SIDES; }

    static int of(int a, int b) { return new SeedBox<>(a, "box").around() + b; }
}

record SeedBox<T extends CharSequence>(@SeedNote int width, T label) implements SeedShape {
    static int same(int a, int b) { return new SeedBox<>(a, "x").equals(new SeedBox<>(b + 4, "x")) ? 1 : 0; }
}

@SeedNote({"a", "b"})
class SeedModern {
    @Deprecated
    static int lambdas(@SeedNote(colour = SeedColour.GREEN) int a, int b) {
        IntUnaryOperator add = x -> x + b;
        return add.applyAsInt(a) + ("n" + a + '/' + (long) b).length();
    }

    static int patterns(int a, int b) {
        Object shape = a > 0 ? new SeedBox<>(a, "box") : SeedColour.values()[b];
        return shape instanceof SeedBox<?> box ? box.around() : switch (shape.toString()) {
            case "RED" -> SeedColour.class.getName().length();
            default -> 0;
        };
    }
}
