import static support.Check.*;

import java.lang.invoke.MethodHandles;
import java.util.Arrays;

/** ldc, ldc_w and ldc2_w of every kind of constant, dynamic ones included, and ConstantValue attributes. */
public class Constants {
    static int bootstraps;

    public static Object count(MethodHandles.Lookup lookup, String name, Class<?> type, Object... arguments) {
        return ++bootstraps + " " + lookup.lookupClass().getName() + " " + name + " " + type + " " + Arrays.toString(arguments);
    }

    public static Object identity(MethodHandles.Lookup lookup, String name, Class<?> type, Object value) {
        return value;
    }

    public static Object nothing(MethodHandles.Lookup lookup, String name, Class<?> type) {
        bootstraps++;
        return null;
    }

    public static Object fail(MethodHandles.Lookup lookup, String name, Class<?> type) {
        throw new IllegalStateException("attempt " + ++bootstraps);
    }

    public static void main(String[] args) throws Throwable {
        hot("numbers", () -> all(100_000, 1.1f, -0f, Float.NaN, Long.MIN_VALUE, 1e-320, -0d));
        hot("strings", () -> all("nul\0char".length(), (int) "\ud83d\ude00".charAt(1), (int) "\ud800".charAt(0), "é茶", ""));
        hot("interning", () -> all(Pool.text() == "shared", new String("shared").intern() == Pool.text()));
        hot("classes", () -> all(String.class, int[][].class, Constants[].class));
        hot("beyond 255 entries", () -> all(BigPool.number(), BigPool.real(), BigPool.text(), BigPool.type()));
        hot("method type", () -> Pool.type());
        hot("dynamic", () -> Pool.counted());
        hot("dynamic null", () -> Pool.nothing());
        hot("dynamic primitives", () -> all(Pool.dynamicInt(), Pool.dynamicLong(), Pool.dynamicFloat(), Pool.dynamicDouble()));
        hot("one handle for one entry", () -> Pool.invokeStatic() == Pool.invokeStatic());
        heat(5000);
        show("bootstraps", () -> bootstraps);

        show("nested dynamic", () -> Pool.nested());
        show("failing dynamic", () -> Pool.failing());
        kind("failing dynamic again", () -> Pool.failing());
        kind("dynamic of the wrong type", () -> Pool.mistyped());
        show("bootstraps", () -> bootstraps);

        Pool pool = (Pool) Pool.newInvokeSpecial().invoke();
        Pool.putField().invoke(pool, 5L);
        Pool.putStatic().invoke("stored");
        show("field handles", () -> all(Pool.getField().invoke(pool), Pool.getStatic().invoke()));
        show("method handles", () -> all(Pool.invokeStatic().invoke("12"), Pool.invokeVirtual().invoke("four"),
                Pool.invokeInterface().invoke("abc"), Pool.invokeSpecial().invoke(pool), Pool.interfaceStatic().invoke()));
        show("handle types", () -> all(Pool.getField(), Pool.putStatic(), Pool.invokeSpecial(), Pool.newInvokeSpecial()));
        for (String name : new String[] {"Z", "B", "C", "S", "I", "J", "F", "D", "TEXT"}) {
            show("ConstantValue " + name, () -> Pool.class.getField(name).get(null));
        }
    }
}
