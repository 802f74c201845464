// Of the threads that resolve one constant or call site, the first to finish decides for all (JVMS 5.4.3).
// The output is fixed, as HotSpot lets the outcomes differ for method types and dynamic constants.
// modes: default comp gc-stress
// jdk: 11
import static support.ClassBytes.*;

import java.lang.invoke.ConstantCallSite;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.concurrent.CountDownLatch;
import java.util.function.ToIntFunction;
import support.ClassBytes;
import support.Classes;
import support.Wait;

public class ResolutionRaces {
    static final String OBJECT = "java/lang/Object", RESULT = "()Ljava/lang/Object;";
    static volatile CountDownLatch entered, otherIsDone;
    static volatile LinkageError slowError, quickError;

    /** Holds up the thread "slow" until the other has finished, and fails as each of them is meant to. */
    static void hesitate() {
        boolean isSlow = Thread.currentThread().getName().equals("slow");
        if (isSlow && entered.getCount() > 0) {
            entered.countDown();
            try {
                otherIsDone.await();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
        LinkageError error = isSlow ? slowError : quickError;
        if (error != null) {
            throw error;
        }
    }

    public static Object bootstrap(MethodHandles.Lookup lookup, String name, Object type) {
        hesitate();
        String value = Thread.currentThread().getName();
        return type instanceof MethodType ? new ConstantCallSite(MethodHandles.constant(Object.class, value)) : value;
    }

    static class Hesitant extends ClassLoader {
        static {
            registerAsParallelCapable();
        }

        final Classes parts = new Classes("parts");

        @Override
        public Class<?> loadClass(String name) throws ClassNotFoundException {
            if (!name.equals("Part")) {
                return super.loadClass(name);
            }
            hesitate();
            return Class.forName(name, false, parts);
        }

        Class<?> define(byte[] bytes) {
            parts.define(new ClassBytes(55, PUBLIC, "Part", OBJECT).method(PUBLIC | STATIC, "run", "()V", RETURN).bytes());
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static void attempt(String who, Method get) throws Exception {
        try {
            System.out.println("  " + who + ": " + get.invoke(null));
        } catch (InvocationTargetException e) {
            System.out.println("  " + who + ": " + e.getCause() + ", caused by " + e.getCause().getCause());
        }
    }

    static void race(String what, int opcode, ToIntFunction<ClassBytes> constant) throws Exception {
        LinkageError late = new ClassFormatError("late"), early = new LinkageError("early", new Exception("reason"));
        LinkageError[][] errors = {{null, null}, {late, null}, {null, early}, {late, early}, {late, new VerifyError()}};
        for (LinkageError[] pair : errors) {
            System.out.println(what + ": the slow thread meets " + pair[0] + ", and the quick one " + pair[1]);
            slowError = pair[0];
            quickError = pair[1];
            entered = new CountDownLatch(1);
            otherIsDone = new CountDownLatch(1);
            ClassBytes user = new ClassBytes(55, PUBLIC, "User", OBJECT);
            int index = constant.applyAsInt(user);
            int[] code = opcode == LDC ? new int[] {LDC, index, ARETURN} : new int[] {opcode, 0, index, 0, 0, ARETURN};
            int bootstrap = user.staticHandle("ResolutionRaces", "bootstrap",
                "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/Object;");
            user.method(PUBLIC | STATIC, "get", RESULT, code).attribute("BootstrapMethods", 1, bootstrap, 0);
            Method get = new Hesitant().define(user.bytes()).getMethod("get");
            Thread slow = Wait.start("slow", () -> attempt("slow", get));
            entered.await();
            attempt("quick", get);
            otherIsDone.countDown();
            slow.join();
            attempt("afterwards", get);
        }
    }

    public static void main(String[] args) throws Exception {
        race("class", LDC, user -> user.type("Part"));
        race("method type", LDC, user -> user.constant(16, shorts(user.text("(LPart;)V"))));
        race("method handle", LDC, user -> user.staticHandle("Part", "run", "()V"));
        race("dynamic constant", LDC, user -> user.constant(17, shorts(0, user.nameAndType("it", "Ljava/lang/Object;"))));
        race("call site", INVOKEDYNAMIC, user -> user.constant(18, shorts(0, user.nameAndType("it", RESULT))));
    }
}
