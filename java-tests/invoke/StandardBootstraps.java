// javac-options: -XDstringConcat=indyWithConstants
import java.io.*;
import java.lang.invoke.SerializedLambda;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;
import support.Classes;

/** Lambdas, concatenation and record methods, which the VM links by itself: all that a program can see of them. */
public class StandardBootstraps {
    static final List<String> log = new ArrayList<>();

    static final class Noisy {
        final String name;

        Noisy(String name) {
            this.name = name;
        }

        @Override public String toString() {
            log.add("toString " + name);
            if ("bad".equals(name)) {
                throw new IllegalStateException();
            }
            return name;
        }

        @Override public int hashCode() {
            log.add("hashCode " + name);
            return 7;
        }

        @Override public boolean equals(Object other) {
            log.add("equals " + name);
            return true;
        }
    }

    record Empty() {}
    record Every(boolean z, byte b, char c, short s, int i, long j, float f, double d, String t, int[] 茶) {}
    record Pair(Noisy first, Noisy second) {}

    interface Marker {}
    interface Loose { Object get(String text); }
    interface Tight { String get(String text); }
    interface Both extends Loose, Tight {}
    interface Loud {
        boolean READY = log.add("Loud initialised");
        void run();
        default void twice() {}
    }
    interface Numbers { double apply(byte b, char c, int i, long j, float f); }

    int base = 3;

    private int own(int x) {
        return base + x;
    }

    static double wide(long b, float c, double i, float j, double f) {
        return b + c + i + j + f;
    }

    static void flush(Object result) {
        System.out.println(result + " " + log);
        log.clear();
    }

    static void thrown(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            flush(e.getClass() + " " + Arrays.stream(e.getStackTrace()).map(at -> at.getMethodName()).toList());
        }
    }

    static void describe(Object lambda) {
        Class<?> type = lambda.getClass();
        TreeSet<String> members = new TreeSet<>();
        for (Member[] some : List.of(type.getDeclaredFields(), type.getDeclaredMethods(), type.getDeclaredConstructors())) {
            for (Member member : some) {
                members.add(member.getModifiers() + " " + member.toString().replace(type.getName(), "L"));
            }
        }
        flush(List.of(type.getName().replaceAll("\\d+/|/0x.*|0x.*", ""), type.getModifiers(), type.isHidden(),
                type.getNestHost(), type.getProtectionDomain() == StandardBootstraps.class.getProtectionDomain(),
                List.of(type.getInterfaces()), members));
    }

    static void concatenation(boolean z, byte b, char c, short s, int i, long j, float f, double d, String t) {
        Object none = null;
        flush("" + z + b + c + s + i + j + f + d + t + none + "\u0001" + t + "\u0002é\0\uD800".length());
        flush(List.of("" + z, "" + b, "" + c, "" + j, "" + f, "" + none, "a" + t, t + "茶", t + t, i + t, "<" + d + ">"));
        flush((("" + t) == t) + " " + (t + "" == t) + " " + ("" + z == String.valueOf(z)));
    }

    /** A lambda's body that claims to have a variable arity, though it takes no array. */
    static void falseVarargs() throws Exception {
        byte[] bytes = Classes.bytes("Adder");
        int flags = new String(bytes, java.nio.charset.StandardCharsets.ISO_8859_1).lastIndexOf("\020\012");
        bytes[flags + 1] |= 0x80;
        Method add = new Classes("patched").define(bytes).getDeclaredMethod("add");
        add.setAccessible(true);
        try {
            System.out.println(add.invoke(null));
        } catch (InvocationTargetException e) {
            System.out.println(e.getCause());
        }
    }

    public static void main(String[] args) throws Exception {
        falseVarargs();
        concatenation(true, (byte) -1, 'x', (short) -300, Integer.MIN_VALUE, Long.MIN_VALUE, 0.1f, -0.0, "");
        concatenation(false, (byte) 9, '茶', (short) 0, 12, 1L << 40, Float.NaN, 1e300, null);
        Noisy a = new Noisy("a"), b = new Noisy("b"), nameless = new Noisy(null), bad = new Noisy("bad");
        flush("[" + a + 1.5 + b + nameless + "]");
        thrown(() -> flush("x" + bad));
        thrown(() -> flush("x" + bad + "y"));
        String piece = new String(new char[] {'q', 'z', '#'});
        flush(args.length + "qz#" + (piece.intern() == piece));

        Every every = new Every(true, (byte) -2, 'c', (short) -4, 5, -6L << 35, Float.NaN, 0.0, null, null);
        flush(every + " " + every.hashCode() + " " + new Empty() + new Empty().hashCode() + new Empty().equals(new Empty()));
        flush(List.of(every.equals(null), every.equals(a), every.equals(every),
                every.equals(new Every(true, (byte) -2, 'c', (short) -4, 5, -6L << 35, Float.NaN, 0.0, null, null)),
                every.equals(new Every(true, (byte) -2, 'c', (short) -4, 5, -6L << 35, Float.NaN, -0.0, null, null)),
                every.equals(new Every(true, (byte) -2, 'c', (short) -4, 5, -7L << 35, Float.NaN, 0.0, null, null)),
                every.equals(new Every(false, (byte) -2, 'c', (short) -4, 5, -6L << 35, Float.NaN, 0.0, null, null))));
        flush(new Pair(a, b).equals(new Pair(b, a)) + " " + new Pair(a, b).hashCode() + new Pair(a, nameless));
        thrown(() -> new Pair(a, bad).toString());

        long wide = args.length + (1L << 40);
        StandardBootstraps self = new StandardBootstraps();
        Supplier<Supplier<String>> constant = () -> () -> "same";
        flush(constant.get() == constant.get());
        Function<Integer, Long> unboxed = Long::valueOf;
        ToLongFunction<Integer> widened = Math::abs;
        IntFunction<Object> boxed = Integer::bitCount;
        IntUnaryOperator bound = self::own;
        Function<char[], String> made = String::new;
        ToIntFunction<List<String>> size = List::size;
        Consumer<String> ignored = log::add;
        Numbers numbers = StandardBootstraps::wide;
        Both both = text -> text + wide;
        ignored.accept("added");
        flush(List.of(unboxed.apply(4), widened.applyAsLong(-5), boxed.apply(7), bound.applyAsInt(1),
                made.apply(new char[] {'k'}), size.applyAsInt(log), numbers.apply((byte) 1, 'a', 2, 3, 4), ((Loose) both).get("w")));
        @SuppressWarnings({"unchecked", "rawtypes"}) Runnable miscast = () -> ((Function) made).apply(1);
        thrown(miscast);
        thrown(() -> widened.applyAsLong(null));
        Loud loud = () -> {};
        flush("linked");

        LongSupplier saved = (LongSupplier & Serializable & Marker) () -> wide + piece.length();
        for (Object lambda : List.of(constant, bound, both, loud, saved)) {
            describe(lambda);
        }
        Method replace = saved.getClass().getDeclaredMethod("writeReplace");
        replace.setAccessible(true);
        flush((SerializedLambda) replace.invoke(saved));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(saved);
        flush(((LongSupplier) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject()).getAsLong());
    }
}

class Adder {
    static int add() {
        IntBinaryOperator sum = (a, b) -> a + b;
        return sum.applyAsInt(1, 2);
    }
}
