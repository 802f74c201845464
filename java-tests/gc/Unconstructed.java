// javac-options: -XDignore.symbol.file
// jdk: 11
import java.io.*;
import java.lang.invoke.*;
import java.util.concurrent.atomic.AtomicInteger;
import support.Check;
import support.Wait;

/** JLS 12.6.1: an object is finalized once if Object's constructor has completed on it, and otherwise never. */
public class Unconstructed {
    static final int ROUNDS = 6000;
    static final AtomicInteger FINALIZED = new AtomicInteger();
    static volatile Object sink;

    static class Base implements Cloneable, Serializable {
        Base(int unused) {}

        Base() {
            this(refuse());
        }

        Object copy() throws CloneNotSupportedException {
            return clone();
        }
    }

    static class Resource extends Base {
        Resource() {}

        Resource(int value) {
            super(value);
            if (value < 0) refuse();
        }

        @Override
        protected void finalize() {
            FINALIZED.incrementAndGet();
        }
    }

    static int refuse() {
        throw new IllegalStateException();
    }

    static void count(String name, int expected, Check.Expression make) throws Throwable {
        for (int i = 0; i < ROUNDS; i++) {
            try {
                // The constructors first see only objects that need nothing.
                sink = i < ROUNDS - 1000 ? new Base(i) : make.evaluate();
            } catch (IllegalStateException e) {
                sink = null;
            }
        }
        sink = null;
        Wait.collected(() -> FINALIZED.get() >= expected);
        System.gc();
        System.runFinalization();
        System.out.println(name + ": " + FINALIZED.getAndSet(0));
    }

    public static void main(String[] args) throws Throwable {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        MethodHandle handle = MethodHandles.lookup().findConstructor(Resource.class, MethodType.methodType(void.class, int.class));
        var forSerialization = sun.reflect.ReflectionFactory.getReflectionFactory().newConstructorForSerialization(Resource.class);

        count("an argument throws", 0, () -> new Resource(refuse()));
        count("a constructor throws before Object's", 0, () -> new Resource());
        count("allocateInstance", 0, () -> unsafe.allocateInstance(Resource.class));
        count("a constructor throws after Object's", 1000, () -> new Resource(-1));
        count("new", 1000, () -> new Resource(1));
        count("new and clone", 2000, () -> new Resource(1).copy());
        count("a method handle", 1000, () -> handle.invoke(1));
        count("reflection", 1000, () -> Resource.class.getDeclaredConstructor(int.class).newInstance(1));
        count("serialization", 1000, () -> forSerialization.newInstance());
    }
}
