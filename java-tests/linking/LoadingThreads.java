// Threads that meet in a loader: a cycle of supertypes is an error and no deadlock, and a loader that is not parallel
// capable is used under its monitor.
// modes: default gc-stress
// jdk: 11
import static support.ClassBytes.*;

import java.util.concurrent.CountDownLatch;
import support.ClassBytes;
import support.Wait;

public class LoadingThreads {
    static final String OBJECT = "java/lang/Object";

    static void await(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** Each of its types extends the next, and the last extends the first. Each thread enters at one of them. */
    static class Ring extends ClassLoader {
        static {
            registerAsParallelCapable();
        }

        final int size;
        final boolean ofInterfaces;
        final CountDownLatch allAreInside;

        Ring(int size, boolean ofInterfaces) {
            this.size = size;
            this.ofInterfaces = ofInterfaces;
            allAreInside = new CountDownLatch(size);
        }

        @Override
        protected Class<?> findClass(String name) {
            allAreInside.countDown();
            await(allAreInside);
            String next = "T" + (Integer.parseInt(name.substring(1)) + 1) % size;
            byte[] bytes = (ofInterfaces ? new ClassBytes(52, INTERFACE, name, OBJECT, next)
                : new ClassBytes(52, 0, name, next)).bytes();
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    static void ring(int size, boolean ofInterfaces) throws Exception {
        Ring ring = new Ring(size, ofInterfaces);
        Thread[] threads = new Thread[size];
        String[] outcomes = new String[size];
        for (int i = 0; i < size; i++) {
            int own = i;
            threads[i] = Wait.start("T" + i, () -> {
                try {
                    Class.forName("T" + own, false, ring);
                } catch (LinkageError e) {
                    outcomes[own] = e.getClass().getSimpleName();
                }
            });
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(size + (ofInterfaces ? " interfaces: " : " classes: ") + String.join(" ", outcomes));
    }

    /** Its first request gives up the loader's monitor, by waiting on it. */
    static class Yielding extends ClassLoader {
        int requests;

        @Override
        public Class<?> loadClass(String name) throws ClassNotFoundException {
            if (!name.equals("Wanted")) {
                return super.loadClass(name);
            }
            if (requests++ == 0) {
                try {
                    wait();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }
            Class<?> known = findLoadedClass(name);
            byte[] bytes = new ClassBytes(52, 0, name, OBJECT).bytes();
            return known != null ? known : defineClass(name, bytes, 0, bytes.length);
        }
    }

    static void yielding() throws Exception {
        Yielding loader = new Yielding();
        Thread first = Wait.start("first", () -> Class.forName("Wanted", false, loader));
        Wait.state(first, Thread.State.WAITING);
        synchronized (loader) {
            synchronized (loader) {
                Class.forName("Wanted", false, loader);
            }
            System.out.println("requests: " + loader.requests + "; the monitor is held again: " + Thread.holdsLock(loader));
            loader.notifyAll();
        }
        first.join();
    }

    static void definitionTakesTheMonitor() throws Exception {
        support.Classes loader = new support.Classes("serial");
        Class.forName("java.lang.Object", false, loader);
        byte[] bytes = new ClassBytes(52, 0, "Defined", OBJECT).bytes();
        loader.define(new ClassBytes(52, 0, "Earlier", OBJECT).bytes());
        Thread definer;
        synchronized (loader) {
            definer = Wait.start("definer", () -> loader.define(bytes));
            Wait.until(() -> definer.getState() == Thread.State.BLOCKED || !definer.isAlive());
            System.out.println("a definition is " + definer.getState());
        }
        definer.join();
    }

    public static void main(String[] args) throws Exception {
        for (int size = 1; size <= 3; size++) {
            ring(size, false);
            ring(size, true);
        }
        yielding();
        definitionTakesTheMonitor();
    }
}
