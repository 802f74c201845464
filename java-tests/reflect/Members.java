import static support.Check.*;

import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Core reflection: describing classes and members, invoking, reading and writing, and java.lang.reflect.Array. */
public class Members {
    protected abstract static class Generic<T extends Number & Comparable<T>> extends java.util.AbstractList<T> implements Cloneable {
        private transient volatile Map<String, ? super T[]> map;
        public static final long ID = 1;

        Generic(T first, int... rest) throws IOException {}

        protected synchronized <U extends Exception> List<U> convert(T value) throws U, IOException { return null; }
        @Override public abstract T get(int index);
        static native void elsewhere();
    }

    public static class Bean {
        public byte small = -1;
        private final String fixed = new String("fixed");
        static volatile double shared;

        public Bean() {}
        private Bean(int fail) { throw new IllegalStateException("constructor " + fail); }

        public static String widen(long l, float f, double d, int i) { return l + " " + f + " " + d + " " + i; }
        public String name() { return "Bean"; }
        public char letter(boolean upper, short offset) { return (char) ((upper ? 'A' : 'a') + offset); }
        public void fail() throws IOException { throw new IOException("checked"); }
    }

    enum Level { LOW, HIGH { } }

    class Inner {}

    static void describeClass(Class<?> c) {
        show(c.getName(), () -> all(c.getSimpleName(), c.getCanonicalName(), Modifier.toString(c.getModifiers()), c.getSuperclass(),
                c.getInterfaces(), c.getDeclaringClass(), c.getEnclosingClass(), c.getEnclosingMethod(), c.getComponentType(),
                c.isInterface(), c.isEnum(), c.isPrimitive(), c.isAnonymousClass(), c.isLocalClass(), c.isMemberClass()));
    }

    public static void main(String[] args) throws Exception {
        class Local {}
        for (Class<?> c : new Class<?>[] {Object.class, void.class, int[].class, Generic[][].class, Map.Entry.class, Generic.class,
                Level.class, Level.HIGH.getClass(), Inner.class, Local.class, new Object() {}.getClass()}) {
            describeClass(c);
        }
        show("generic", () -> all(Generic.class.toGenericString(), Generic.class.getGenericSuperclass()));
        show("fields", () -> Arrays.stream(Generic.class.getDeclaredFields()).map(Field::toGenericString).toArray());
        show("methods", () -> Arrays.stream(Generic.class.getDeclaredMethods()).map(m -> m.toGenericString() + m.isBridge()).sorted().toArray());
        show("constructor", () -> Generic.class.getDeclaredConstructors()[0].toGenericString());
        show("classes", () -> Arrays.stream(Members.class.getDeclaredClasses()).map(Class::getName).sorted().toArray());
        show("public methods", () -> Arrays.stream(Bean.class.getMethods()).map(Method::getName).sorted().toArray());
        show("assignable", () -> all(Object[].class.isAssignableFrom(List[][].class), long.class.isAssignableFrom(int.class),
                Object.class.isAssignableFrom(List.class), Cloneable.class.isInstance(args), int.class.isInstance(1)));

        Bean bean = new Bean() {
            @Override public String name() { return "override"; }
        };
        Method widen = Bean.class.getMethod("widen", long.class, float.class, double.class, int.class);
        Method name = Bean.class.getMethod("name");
        Method letter = Bean.class.getMethod("letter", boolean.class, short.class);
        Method length = CharSequence.class.getMethod("length");
        show("too few arguments", () -> widen.invoke(null, 1));
        show("narrowing", () -> widen.invoke(null, 1, 2, 3, 4L));
        kind("null for a primitive", () -> widen.invoke(null, 1, 2, 3, null));
        show("wrong receiver", () -> name.invoke("text"));
        show("no receiver", () -> name.invoke(null));
        show("checked exception", () -> Bean.class.getMethod("fail").invoke(bean));
        show("failing constructor", () -> Bean.class.getDeclaredConstructor(int.class).newInstance((byte) 3));
        kind("abstract class", () -> Number.class.getConstructor().newInstance());
        kind("private in the JDK", () -> String.class.getDeclaredField("value").get(""));
        kind("closed package", () -> String.class.getDeclaredField("value").trySetAccessible());

        Field small = Bean.class.getField("small");
        Field fixed = Bean.class.getDeclaredField("fixed");
        Field shared = Bean.class.getDeclaredField("shared");
        run("final field", () -> fixed.set(bean, "changed"));
        fixed.setAccessible(true);
        fixed.set(bean, "changed");
        run("narrowing store", () -> small.setInt(bean, 1));
        var constructor = Bean.class.getConstructor();

        // The library replaces its native accessors with generated classes after a few calls.
        hot("widening", () -> widen.invoke(null, 'a', 1L << 40, 1.5f, (short) -2));
        hot("virtual", () -> all(name.invoke(bean), length.invoke("four"), letter.invoke(bean, true, (byte) 2)));
        hot("construct", () -> constructor.newInstance().name());
        hot("fields", () -> {
            shared.setInt(null, 3);
            return all(small.get(bean), small.getLong(bean), fixed.get(bean), shared.get(null));
        });
        hot("arrays", () -> {
            Object longs = Array.newInstance(long.class, 2);
            Array.setInt(longs, 0, -1);
            Array.set(longs, 1, 'a');
            return all(longs, Array.getDouble(longs, 1), Array.get(longs, 0), Array.getLength(longs), Array.newInstance(String[].class, 1, 2));
        });
        heat(3000);

        kind("array of void", () -> Array.newInstance(void.class, 1));
        kind("negative length", () -> Array.newInstance(int.class, 1, -1));
        kind("256 dimensions", () -> Array.newInstance(int[].class, new int[255]));
        kind("not an array", () -> Array.getLength("text"));
        kind("narrowing read", () -> Array.getInt(new long[1], 0));
        kind("outside", () -> Array.get(new int[1], 1));
        kind("wrong element", () -> { Array.set(new String[1], 0, 1); return null; });
    }
}
