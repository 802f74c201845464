import static java.lang.invoke.MethodHandles.Lookup.ClassOption.NESTMATE;
import static support.Check.*;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.function.Supplier;
import support.Classes;
import support.Wait;

/** Hidden classes, class data and nestmates. */
public class HiddenAndNested {
    private static int secret = 42;

    private HiddenAndNested() {}

    private String whisper() { return "whisper"; }

    static class Sibling {
        private long own = 5;

        static class Deeper {
            static Object reach() { return new HiddenAndNested().whisper() + new Sibling().own + secret; }
        }
    }

    public static class Peek implements Supplier<Object> {
        @Override public Object get() { return secret; }
    }

    public static class Self implements Supplier<Object> {
        static int instances;

        static { System.out.println("a Self is initialised"); }

        { instances++; }

        @Override
        public Object get() {
            try {
                return all(instances, Self.class == getClass(), MethodHandles.classData(MethodHandles.lookup(), "_", Object.class),
                        new Throwable().getStackTrace()[0].getClassName());
            } catch (IllegalAccessException e) {
                return e;
            }
        }
    }

    static Supplier<?> instance(Class<?> type) throws ReflectiveOperationException {
        return (Supplier<?>) type.getConstructor().newInstance();
    }

    static WeakReference<Class<?>> abandoned(byte[] bytes) throws ReflectiveOperationException {
        Class<?> type = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
        instance(type).get();
        return new WeakReference<>(type);
    }

    public static void main(String[] args) throws Exception {
        Lookup lookup = MethodHandles.lookup();
        show("nest", () -> all(Sibling.Deeper.class.getNestHost(), Sibling.class.isNestmateOf(Peek.class), int.class.getNestHost(),
                Arrays.stream(Peek.class.getNestMembers()).map(Class::getName).sorted().toArray()));

        byte[] peek = Classes.bytes("HiddenAndNested$Peek");
        Class<?> mate = lookup.defineHiddenClass(peek, true, NESTMATE).lookupClass();
        Class<?> stranger = lookup.defineHiddenClass(peek, true).lookupClass();
        Class<?> copy = new Classes("other").define(peek);
        show("hosts", () -> all(mate.getNestHost(), stranger.getNestHost() == stranger, copy.getNestHost() == copy));
        kind("a hidden stranger", () -> instance(stranger).get());
        kind("a copy in another loader", () -> instance(copy).get());
        show("names", () -> all(mate.isHidden(), mate.getName().replaceAll("/.+", "/suffix"), mate.getCanonicalName(),
                mate.getName().equals(stranger.getName()), mate.arrayType().isHidden(), mate.getPackageName()));
        kind("by name", () -> Class.forName(mate.getName()));

        Supplier<?> hiddenMate = instance(mate);
        hot("private members of the nest", Sibling.Deeper::reach);
        hot("a hidden nestmate", hiddenMate::get);
        heat(5000);

        byte[] self = Classes.bytes("HiddenAndNested$Self");
        Class<?> lazy = lookup.defineHiddenClassWithClassData(self, "data", false).lookupClass();
        System.out.println("defined without initialising");
        show("first", () -> instance(lazy).get());
        show("second", () -> instance(lazy).get());
        WeakReference<Class<?>> weak = abandoned(self);
        show("unloaded while its loader lives", () -> Wait.collected(() -> weak.refersTo(null)));

        byte[] late = Classes.bytes("DefinedByLookup");
        show("Lookup.defineClass", () -> lookup.defineClass(late) == Class.forName("DefinedByLookup"));
        kind("and again", () -> lookup.defineClass(late));
    }
}

class DefinedByLookup {}
