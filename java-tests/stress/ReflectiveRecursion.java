// modes: default
// jdk: 11
import java.lang.reflect.*;

/** A recursion that leaves only reflection's frames on the stack still overflows, and soon. */
public class ReflectiveRecursion {
    public static void main(String[] args) throws Exception {
        Method invoke = Method.class.getDeclaredMethod("invoke", Object.class, Object[].class);
        Object[] loop = {invoke, null};
        loop[1] = loop;
        try {
            invoke.invoke(invoke, loop);
        } catch (InvocationTargetException e) {
            Throwable innermost = e;
            while (innermost.getCause() != null) innermost = innermost.getCause();
            System.out.println(innermost.getClass().getName());
        }
    }
}
