import java.io.IOException;
import java.io.InputStream;

/** A short tour of class loading. */
public class Demo {
    public static void main(String[] args) throws Exception {
        loaders();
        initialisation();
        customLoader();
        hotLoop();
    }

    static void loaders() {
        System.out.println("1. Each loader has a parent, and asks it first");
        for (Class<?> type : new Class<?>[] {String.class, java.sql.Date.class, Demo.class}) {
            StringBuilder chain = new StringBuilder();
            for (ClassLoader loader = type.getClassLoader(); loader != null; loader = loader.getParent()) {
                chain.append(loader.getName() != null ? loader.getName() : loader.getClass().getSimpleName());
                chain.append(" -> ");
            }
            say(type.getName() + ": " + chain + "bootstrap");
        }
    }

    static class Parent {
        static int inherited = 1;

        static { say("  * Parent is initialised"); }
    }

    static class Child extends Parent {
        static final int CONSTANT = 2;

        static { say("  * Child is initialised"); }
    }

    static void initialisation() throws ClassNotFoundException {
        System.out.println("\n2. A class is initialised by its first active use, and only then");
        say("Child.CONSTANT: javac copied the value here");
        int sum = Child.CONSTANT;
        say("new Child[3]: an array holds no Child yet");
        sum += new Child[3].length;
        say("loadClass(\"Demo$Child\"): loading is not initialising");
        Demo.class.getClassLoader().loadClass("Demo$Child");
        say("Child.inherited: the field belongs to Parent");
        sum += Child.inherited;
        say("new Child()");
        new Child();
        say("new Child() again: initialisation happens once");
        new Child();
    }

    public static class Counter implements Runnable {
        private static int runs;

        @Override
        public void run() {
            System.out.println("   Counter in loader '" + getClass().getClassLoader().getName() + "': run " + ++runs);
        }
    }

    /** Has no parent but the bootstrap loader, so it gets to define its own copy of an application class. */
    static class CopyingLoader extends ClassLoader {
        CopyingLoader(String name) {
            super(name, null);
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            try (InputStream in = Demo.class.getResourceAsStream(name + ".class")) {
                if (in == null) {
                    throw new ClassNotFoundException(name);
                }
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    static void customLoader() throws ReflectiveOperationException {
        System.out.println("\n3. A class is its name plus its loader, so each copy has its own static fields");
        Runnable red = (Runnable) new CopyingLoader("red").loadClass("Demo$Counter").getConstructor().newInstance();
        Runnable blue = (Runnable) new CopyingLoader("blue").loadClass("Demo$Counter").getConstructor().newInstance();
        red.run();
        red.run();
        blue.run();
        say("same name: " + red.getClass().getName().equals(blue.getClass().getName()));
        say("same class: " + (red.getClass() == blue.getClass()));
    }

    static void hotLoop() {
        System.out.println("\n4. A hot loop is compiled while it runs (-XX:+PrintCompilation shows it)");
        int best = 1;
        int mostSteps = 0;
        for (int start = 1; start < 100_000; start++) {
            int steps = 0;
            for (long n = start; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) {
                steps++;
            }
            if (steps > mostSteps) {
                best = start;
                mostSteps = steps;
            }
        }
        say("longest Collatz chain below 100000: " + best + ", with " + mostSteps + " steps");
    }

    static void say(String line) {
        System.out.println("   " + line);
    }
}
