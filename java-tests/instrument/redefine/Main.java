import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.function.IntSupplier;
import java.util.function.Supplier;

public class Main {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Note {
        String text();
        long number();
        Thread.State[] kinds() default {};
    }

    static class Child extends Target {}

    static final int ROUNDS = 200_000;
    static final MethodHandle HANDLE;
    static Instrumentation tool;
    static volatile int progress;

    static {
        try {
            HANDLE = MethodHandles.lookup().findStatic(Target.class, "value", MethodType.methodType(int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static void premain(String options, Instrumentation instrumentation) {
        tool = instrumentation;
    }

    public static void main(String[] args) throws Throwable {
        calls();
        frames();
        spinning();
        reflection();
        unloading();
    }

    static void use(int version) {
        use(Target.class, version);
    }

    static void use(Class<?> target, int version) {
        try {
            tool.redefineClasses(new ClassDefinition(target, bytes(version)));
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    static byte[] bytes(int version) throws Exception {
        return Files.readAllBytes(Path.of(version == 1 ? "out" : "second", "Target.class"));
    }

    static void calls() throws Throwable {
        Target child = new Child();
        Method method = Target.class.getMethod("value");
        Supplier<String> lambda = Target.lambda();
        for (int version : new int[] {2, 1, 2, 1}) {
            long[] sums = new long[6];
            for (int i = 0; i < ROUNDS; i++) {
                if (i == ROUNDS - 1000) use(version);
                sums[0] += Target.value();
                sums[1] += child.getAsInt();
                sums[2] += ((IntSupplier) child).getAsInt();
                sums[3] += (int) HANDLE.invokeExact();
                sums[4] += lambda.get().length();
                if (i % 50 == 0) sums[5] += new Child().made + (int) method.invoke(null);
            }
            System.out.println(Arrays.toString(sums));
        }
    }

    static void frames() {
        Throwable early = Target.trace(0);
        System.out.println(Target.around(() -> use(2)));
        Throwable late = Target.trace(0);
        System.out.println(Target.becomesJava());
        System.out.println(Target.around(() -> {
            use(1);
            System.gc();
        }));
        System.out.println(early.getClass() + " " + late.getClass() + " " + Target.trace(0).getStackTrace()[0]);
        try {
            Target.becomesJava();
        } catch (UnsatisfiedLinkError e) {
            System.out.println(e);
        }
    }

    /** Another thread's loop, with nothing in it but an inlined call, must see the new version. */
    static void spinning() throws Exception {
        CountDownLatch ended = new CountDownLatch(1);
        Thread spinner = new Thread(() -> {
            while (Target.value() == 1) progress++;
            ended.countDown();
        });
        spinner.start();
        while (progress < 5_000_000) Thread.sleep(5);
        use(2);
        ended.await();
        System.out.println("the loop ended");
        use(1);
    }

    static void reflection() throws Exception {
        Method first = Target.class.getMethod("value");
        describe();
        use(2);
        Method second = Target.class.getDeclaredMethod("trace", int.class);
        describe();
        System.out.println(describe(first.getAnnotation(Note.class)));
        use(1);
        describe();
        System.out.println(describe((Note) second.getParameterAnnotations()[0][0]));
    }

    static void describe() throws Exception {
        System.out.println(describe(Target.class.getAnnotation(Note.class))
                + describe(Target.class.getDeclaredField("state").getAnnotation(Note.class))
                + describe(Child.class.getMethod("value").getAnnotation(Note.class))
                + Target.class.getDeclaredMethod("becomesJava"));
    }

    static String describe(Note note) {
        return note.text() + " " + note.number() + " " + Arrays.toString(note.kinds()) + "; ";
    }

    static void unloading() throws Exception {
        WeakReference<?> copy = redefinedCopy();
        for (int i = 0; i < 10 && copy.get() != null; i++) System.gc();
        System.out.println("unloaded: " + (copy.get() == null));
    }

    static WeakReference<?> redefinedCopy() throws Exception {
        byte[] bytes = bytes(1);
        Class<?> copy = new ClassLoader() {
            final Class<?> defined = defineClass("Target", bytes, 0, bytes.length);
        }.defined;
        // It has not been initialised, so the new version's initialiser runs.
        use(copy, 2);
        System.out.println(((IntSupplier) copy.getConstructor().newInstance()).getAsInt());
        return new WeakReference<>(copy);
    }
}
