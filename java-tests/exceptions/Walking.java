import static java.lang.StackWalker.Option.*;
import static support.Check.*;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import support.Wait;

/** StackWalker, caller-sensitive methods and the stacks of other threads. */
public class Walking {
    static final StackWalker WALKER = StackWalker.getInstance(RETAIN_CLASS_REFERENCE);

    static class Callee {
        static Class<?> caller() {
            return WALKER.getCallerClass();
        }
    }

    static class Context extends SecurityManager {
        Class<?>[] classes() {
            return getClassContext();
        }
    }

    static List<String> frames(StackWalker walker) {
        return walker.walk(frames -> frames.limit(5).map(f -> f.getMethodName() + ":" + f.getLineNumber()).toList());
    }

    static long count(int depth) {
        return depth == 0 ? WALKER.walk(Stream::count) : count(depth - 1);
    }

    static String detail(long unused, String[] also) {
        StackWalker.StackFrame f = WALKER.walk(Stream::findFirst).orElseThrow();
        return f.getDeclaringClass() + " " + f.getDescriptor() + " " + f.getMethodType() + " " + f.getByteCodeIndex() + " "
                + f.getFileName() + " " + f.isNativeMethod() + " " + f.toStackTraceElement();
    }

    static void await(CountDownLatch latch) throws InterruptedException {
        latch.await();
    }

    public static void main(String[] args) throws Throwable {
        show("frames", () -> frames(WALKER));
        show("detail", () -> detail(0, args));
        show("many batches", () -> count(700));
        show("class without the option", () -> StackWalker.getInstance().getCallerClass());
        var frames = Walking.class.getDeclaredMethod("frames", StackWalker.class);
        show("reflection hidden", () -> frames.invoke(null, WALKER));
        show("reflection shown", () -> frames.invoke(null, StackWalker.getInstance(SHOW_REFLECT_FRAMES)));
        show("lambda shown", () -> StackWalker.getInstance(SHOW_HIDDEN_FRAMES).walk(Stream::count) > WALKER.walk(Stream::count));
        show("caller through reflection", () -> Callee.class.getDeclaredMethod("caller").invoke(null));
        show("caller through a handle",
                () -> MethodHandles.lookup().findStatic(Callee.class, "caller", MethodType.methodType(Class.class)).invoke());
        show("class context", () -> new Context().classes()[0]);

        hot("caller", () -> Callee.caller());
        hot("lookup", () -> MethodHandles.lookup().lookupClass());
        hot("top frame", () -> new Throwable().getStackTrace()[0].getLineNumber());
        heat(3000);

        CountDownLatch latch = new CountDownLatch(1);
        Thread parked = Wait.start("parked", () -> await(latch));
        Wait.state(parked, Thread.State.WAITING);
        for (StackTraceElement frame : parked.getStackTrace()) {
            if (frame.getClassName().contains("/")) continue; // HotSpot lists hidden frames here; a VM need not.
            System.out.println("parked in " + frame.getClassName() + "." + frame.getMethodName() + ":" + frame.getLineNumber());
        }
        show("among all", () -> Thread.getAllStackTraces().get(parked)[0].getMethodName());
        latch.countDown();
        parked.join();
        show("after its end", () -> parked.getStackTrace().length);
    }
}
