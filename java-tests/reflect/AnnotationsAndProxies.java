// javac-options: -parameters
import static support.Check.*;

import java.io.IOException;
import java.lang.annotation.*;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;

/** Annotations in every position and of every element type, parameter names, and dynamic proxies. */
public class AnnotationsAndProxies {
    @Retention(RetentionPolicy.RUNTIME)
    @Inherited
    @interface Everything {
        byte b() default -1;
        char c() default '茶';
        boolean z() default true;
        long j() default Long.MIN_VALUE;
        float f() default 0.5f;
        double d() default -0.0;
        String[] texts() default {};
        Class<?> type() default int[].class;
        ElementType kind() default ElementType.FIELD;
        Tag nested() default @Tag(0);
    }

    @Retention(RetentionPolicy.RUNTIME)
    @Repeatable(Tags.class)
    @interface Tag { int value(); }

    @Retention(RetentionPolicy.RUNTIME)
    @interface Tags { Tag[] value(); }

    @Retention(RetentionPolicy.RUNTIME)
    @Target(ElementType.TYPE_USE)
    @interface Use { String value(); }

    @interface Invisible {}

    @Everything(j = 5, texts = {"a", "b"}, nested = @Tag(9))
    @Tag(1) @Tag(2) @Invisible
    static class Marked extends @Use("super") Object {
        @Tag(3) List<@Use("element") String> field;

        @Tag(4) Marked(@Tag(5) int first) {}

        @Tag(6) @Use("result") String method(final int plain, @Tag(7) @Invisible long marked) { return null; }
    }

    static class Heir extends Marked {
        Heir() { super(0); }
    }

    public interface Service {
        long add(int a, long b, double c);
        void fail(Throwable what) throws IOException;
        default String greet(String name) { return "hello " + name + add(1, 1, 1); }
        int wrong();
    }

    static Object handle(Object proxy, Method method, Object[] args) throws Throwable {
        return switch (method.getName()) {
            case "add" -> (int) args[0] + (long) args[1] + (long) (double) args[2];
            case "fail" -> throw (Throwable) args[0];
            case "greet" -> InvocationHandler.invokeDefault(proxy, method, args);
            case "toString" -> "a proxy";
            default -> null;
        };
    }

    public static void main(String[] args) throws Exception {
        Everything e = Heir.class.getAnnotation(Everything.class);
        show("elements", () -> all(e.b(), e.c(), e.z(), e.j(), e.f(), e.d(), e.texts(), e.type(), e.kind(), e.nested()));
        show("default", () -> Everything.class.getMethod("j").getDefaultValue());
        show("class", () -> all(Marked.class.getAnnotationsByType(Tag.class), Marked.class.getAnnotations().length,
                Heir.class.getDeclaredAnnotations(), Marked.class.getAnnotatedSuperclass()));
        var field = Marked.class.getDeclaredField("field");
        show("field", () -> all(field.getAnnotations(), field.getAnnotatedType()));
        var constructor = Marked.class.getDeclaredConstructors()[0];
        show("constructor", () -> all(constructor.getAnnotations(), constructor.getParameterAnnotations(), constructor.getParameters()));
        Method method = Marked.class.getDeclaredMethod("method", int.class, long.class);
        show("method", () -> all(method.getAnnotations(), method.getParameterAnnotations(), method.getAnnotatedReturnType(), method.getParameters()));
        show("in the JDK", () -> all(Runnable.class.getAnnotations(), Thread.class.getMethod("stop").getAnnotation(Deprecated.class).since()));

        ClassLoader loader = Service.class.getClassLoader();
        Service service = (Service) Proxy.newProxyInstance(loader, new Class<?>[] {Service.class, Runnable.class}, AnnotationsAndProxies::handle);
        show("proxy class", () -> all(Proxy.isProxyClass(service.getClass()), service.getClass().getModule().isNamed(),
                Arrays.asList(service.getClass().getInterfaces())));
        run("declared", () -> service.fail(new IOException("declared")));
        run("undeclared", () -> service.fail(new Exception("undeclared")));
        kind("null for a primitive", service::wrong);
        hot("calls", () -> all(service.add(1, 1L << 40, 2.5), service.toString(), service.greet("you")));
        heat(4000);
    }
}
