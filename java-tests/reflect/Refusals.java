// modes: default int gc-stress cached
// jdk: 11
import static java.lang.invoke.MethodType.methodType;
import static support.Check.*;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.util.Arrays;

/** What reflection and method handle lookups convert, and the exceptions with which they refuse the rest. */
public class Refusals {
    interface Greeter { default String greet() { return "hello"; } void missing(); }
    abstract static class Partial implements Greeter {}
    static class Several { Several() {} Several(int a) {} Several(long a) {} Several(String a) {} }
    static final Object[] BOXES = {true, (byte) -1, 'c', (short) -2, -3, -4L, 0.5f, -0.25, "text", null};
    static final Class<?>[] TYPES = {
        boolean.class, byte.class, char.class, short.class, int.class, long.class, float.class, double.class, String.class
    };

    static double widened(short a, long b, float c, double d) { return a + b + c + d; }
    int instance() { return 1000; }

    public static void main(String[] args) throws Exception {
        for (Class<?> type : TYPES) {
            Object array = Array.newInstance(type, 1);
            for (Object box : BOXES) {
                show(type + " = " + box, () -> { Array.set(array, 0, box); return Array.get(array, 0); });
            }
            show(type + " as int", () -> Array.getInt(array, 0));
            show(type + " as double", () -> Array.getDouble(array, 0));
            run(type + " from char", () -> Array.setChar(array, 0, 'x'));
            show(type + " out of range", () -> Array.get(array, -1));
            run(type + " null out of range", () -> Array.set(array, 1, null));
        }
        show("no array", () -> Array.getLength("x"));
        show("void array", () -> Array.newInstance(void.class, 1));
        show("negative", () -> Array.newInstance(Several.class, 1, -2));
        show("no dimensions", () -> Array.newInstance(int.class, new int[0]));
        show("too many dimensions", () -> Array.newInstance(int[].class, new int[255]));

        Method widened = Refusals.class.getDeclaredMethod("widened", short.class, long.class, float.class, double.class);
        Method instance = Refusals.class.getDeclaredMethod("instance");
        show("widened", () -> widened.invoke(null, (byte) -1, 'a', 1L << 40, 0.1f));
        show("narrowed", () -> widened.invoke(null, 1, 1, 1, 1));
        show("null primitive", () -> widened.invoke(null, null, 1, 1, 1));
        show("too few", () -> widened.invoke(null));
        show("no receiver", () -> instance.invoke(null));
        show("wrong receiver", () -> instance.invoke("x"));
        show("constructors", () -> Arrays.toString(Several.class.getDeclaredConstructors()));
        show("abstract class", () -> Partial.class.getDeclaredConstructor().newInstance());
        show("polymorphic", () -> MethodHandle.class.getMethod("invokeExact", Object[].class)
            .invoke(MethodHandles.zero(int.class), (Object) new Object[0]));

        for (String name : new String[] {"", "a/b", "a.b", "a..b", "[I", "[V", "[La.b;", "[Ljava.lang.String", "int", "a;"}) {
            show("boot " + name, () -> Class.forName(name, false, null));
            show("application " + name, () -> Class.forName(name));
        }

        MethodHandles.Lookup lookup = MethodHandles.lookup();
        show("static as virtual", () -> lookup.findVirtual(Math.class, "abs", methodType(int.class, int.class)));
        show("virtual as static", () -> lookup.findStatic(String.class, "length", methodType(int.class)));
        show("interface static", () -> lookup.findVirtual(java.util.List.class, "of", methodType(java.util.List.class)));
        show("missing method", () -> lookup.findStatic(String.class, "none", methodType(int.class)));
        show("missing field", () -> lookup.findGetter(String.class, "none", int.class));
        show("missing constructor", () -> lookup.findConstructor(Integer.class, methodType(void.class)));
        show("primitive", () -> lookup.findVirtual(int.class, "hashCode", methodType(int.class)));
        kind("private field", () -> lookup.findGetter(String.class, "hash", int.class).type());
        kind("static as instance field", () -> lookup.findGetter(Integer.class, "SIZE", int.class));
        show("public lookup of an application class", () -> MethodHandles.publicLookup().findConstructor(Refusals.class, methodType(void.class)));
        show("public lookup", () -> MethodHandles.publicLookup().findVirtual(String.class, "isLatin1", methodType(boolean.class)));
        for (Class<?> type : new Class<?>[] {Greeter.class, Partial.class}) {
            show("default in " + type, () -> lookup.revealDirect(lookup.findVirtual(type, "greet", methodType(String.class))));
            show("abstract in " + type, () -> lookup.revealDirect(lookup.findVirtual(type, "missing", methodType(void.class))));
            show("Object's in " + type, () -> lookup.revealDirect(lookup.findVirtual(type, "hashCode", methodType(int.class))));
        }
    }
}
