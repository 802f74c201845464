import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;
import static support.Check.*;

import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.List;

/** Method handles: every kind of direct handle, conversions and combinators, constant and not. */
public class Handles {
    static final Lookup LOOKUP = lookup();
    static final MethodHandle MIX;

    static {
        try {
            MIX = LOOKUP.findStatic(Handles.class, "mix", methodType(double.class, int.class, long.class, float.class, double.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static String label = "static";
    short value;

    Handles(short value) { this.value = value; }

    static double mix(int i, long l, float f, double d) { return i + 10 * l + 100 * f + 1000 * d; }
    static int divide(int a, int b) { return a / b; }
    static boolean positive(int a) { return a > 0; }
    static int recover(ArithmeticException e, int a) { return -a; }
    static int accumulate(int sum, int i) { return sum + i; }
    @Override public String toString() { return "Handles " + value; }
    @Override public int hashCode() { return 1; }

    static MethodHandle find(String name, Class<?> result, Class<?>... parameters) throws ReflectiveOperationException {
        return LOOKUP.findStatic(Handles.class, name, methodType(result, parameters));
    }

    public static void main(String[] args) throws Throwable {
        MethodHandle make = LOOKUP.findConstructor(Handles.class, methodType(void.class, short.class));
        MethodHandle get = LOOKUP.findGetter(Handles.class, "value", short.class);
        MethodHandle set = LOOKUP.findSetter(Handles.class, "value", short.class);
        MethodHandle getStatic = LOOKUP.findStaticGetter(Handles.class, "label", String.class);
        MethodHandle text = LOOKUP.findVirtual(Object.class, "toString", methodType(String.class));
        MethodHandle size = LOOKUP.findVirtual(List.class, "size", methodType(int.class));
        MethodHandle superHash = LOOKUP.findSpecial(Object.class, "hashCode", methodType(int.class), Handles.class);
        MethodHandle asList = LOOKUP.findStatic(Arrays.class, "asList", methodType(List.class, Object[].class));
        MethodHandle divide = find("divide", int.class, int.class, int.class);
        MethodHandle guarded = guardWithTest(find("positive", boolean.class, int.class), divide,
                permuteArguments(divide, divide.type(), 1, 0));
        MethodHandle caught = catchException(divide, ArithmeticException.class, find("recover", int.class, ArithmeticException.class, int.class));
        MethodHandle bound = insertArguments(MIX, 1, 2L, 3f);
        MethodHandle spread = divide.asSpreader(int[].class, 2);
        MethodHandle filtered = filterArguments(divide, 0, size);
        MethodHandle invoker = exactInvoker(divide.type());

        hot("constant", () -> (double) MIX.invokeExact(1, 2L, 3f, 4d));
        hot("converting", () -> MIX.invoke('a', (Object) 2, (short) 3, Float.valueOf(4)));
        hot("objects", () -> {
            Handles made = (Handles) make.invokeExact((short) 3);
            set.invokeExact(made, (short) -4);
            return all((short) get.invokeExact(made), (String) text.invokeExact((Object) made), (String) getStatic.invokeExact(),
                    (int) superHash.invokeExact(made) == System.identityHashCode(made));
        });
                Object[] receivers = {"text", 7, List.of(1), new StringBuilder("built")};
        MethodHandle[] virtuals = {text, LOOKUP.findVirtual(Object.class, "getClass", methodType(Class.class))};
        hot("varying virtual", () -> {
            StringBuilder results = new StringBuilder();
            for (int i = 0; i < 8; i++) {
                results.append((Object) virtuals[i / 4].invoke(receivers[i % 4]));
            }
            return results.toString();
        });
        hot("varargs and interface", () -> (int) size.invokeExact((List<?>) asList.invoke("a", "b", "c")));
        hot("combinators", () -> all((int) guarded.invokeExact(8, 2), (int) guarded.invokeExact(-2, 8), (int) caught.invokeExact(5, 1),
                (double) bound.invokeExact(1, 4d), (int) spread.invokeExact(new int[] {9, 3}),
                (int) filtered.invokeExact(List.of(1, 2), 1), (int) invoker.invokeExact(divide, 7, 2)));
        heat(3000);

        show("catchException", () -> (int) caught.invokeExact(5, 0));
        show("countedLoop", () -> (int) countedLoop(constant(int.class, 5000), null, find("accumulate", int.class, int.class, int.class)).invokeExact());
        show("invokeWithArguments", () -> divide.invokeWithArguments(6, 3));
        show("wrong exact type", () -> (long) divide.invokeExact(1, 1));
        show("no conversion", () -> divide.invoke(1.5, 1));
        kind("failing cast", () -> divide.invoke((Object) "text", 1));
        kind("null receiver", () -> (String) text.invokeExact((Object) null));
        kind("null handle", () -> ((MethodHandle) null).invoke());
        kind("absent", () -> find("absent", void.class));
        kind("not static", () -> find("toString", String.class));
        kind("absent field", () -> LOOKUP.findGetter(Handles.class, "value", int.class));
        kind("inaccessible", () -> LOOKUP.findVirtual(String.class, "isLatin1", methodType(boolean.class)));
        kind("invoke by reflection", () -> MethodHandle.class.getMethod("invoke", Object[].class).invoke(divide, (Object) args));
        show("reveal", () -> all(LOOKUP.revealDirect(size), LOOKUP.revealDirect(get), reflectAs(java.lang.reflect.Method.class, divide)));
        show("unreflect", () -> LOOKUP.unreflect(Math.class.getMethod("max", long.class, long.class)).invoke(1, 2));
        try {
            int unused = (int) guarded.invokeExact(1, 0);
        } catch (ArithmeticException e) {
            e.printStackTrace(System.out);
        }
    }
}
