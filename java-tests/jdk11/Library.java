// What only JDK 11's class library asks of the VM.
// jdks: 11
// javac-options: -XDstringConcat=indyWithConstants -XDignore.symbol.file
// vm-options: --illegal-access=deny
import java.io.InputStream;
import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.util.function.Supplier;
import sun.misc.Unsafe;
import support.Check;

public class Library {
    public static class Guest implements Supplier<String> {
        public String get() {
            return "a guest";
        }
    }

    static String join(Object object, byte b, short s, char c, int i, long l, float f, double d, boolean z) {
        return object + "|" + b + s + c + i + "|" + l + f + d + z;
    }

    public static void main(String[] arguments) throws Throwable {
        Object nameless = new Object() {
            @Override
            public String toString() {
                return null;
            }
        };
        Check.hot("narrow", () -> join(null, (byte) -1, (short) 2, 'c', Integer.MIN_VALUE, Long.MIN_VALUE, 1.5f, -0.0, true));
        Check.hot("wide", () -> join(nameless, (byte) 0, (short) 0, '\u8336', 0, 0, Float.NaN, 1e300, false).chars().sum());
        Check.show("alone", () -> "" + nameless);

        Supplier<String> lambda = (Supplier<String> & Serializable) () -> "a lambda " + arguments.length;
        Check.show("lambda", () -> lambda.get() + ", " + shape(lambda.getClass()));
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        try (InputStream in = Library.class.getResourceAsStream("Library$Guest.class")) {
            Class<?> guest = unsafe.defineAnonymousClass(Library.class, in.readAllBytes(), null);
            Check.show("anonymous", () -> ((Supplier<?>) unsafe.allocateInstance(guest)).get() + ", " + shape(guest));
        }
        Check.show("machine", () -> unsafe.addressSize() + " " + unsafe.pageSize());
        Check.show("public lookup", () -> MethodHandles.publicLookup().findConstructor(Guest.class, MethodType.methodType(void.class)));
        Check.show("denied", () -> String.class.getDeclaredField("value").trySetAccessible());
    }

    static String shape(Class<?> type) {
        return type.getName().replaceAll("\\$\\d+", "").replaceAll("0x\\p{XDigit}{16}", "ADDRESS");
    }
}
