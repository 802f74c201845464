// args: 1
// jdk: 11
import java.net.URL;
import java.net.URLClassLoader;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicIntegerArray;

/** Loads overriding subclasses while other threads sit in hot loops that assumed there were none. */
public class Deoptimisation {
    private static final int WORKERS = 2;
    private static final int WARM_UP_MILLIS = 80;

    public static class Shape {
        public int expectedSides;

        public int sides() { return 0; }
    }

    // The subclasses are only ever named in strings, so that nothing loads them early.
    public static class Triangle extends Shape {
        @Override public int sides() { return 3; }
    }

    public static class Square extends Triangle {
        @Override public int sides() { return 4; }
    }

    /** Never escapes the hot loop, so deoptimisation may have to rebuild it and its lock. */
    static final class Tally {
        long calls;
        double halves;
    }

    public static final class Scenario implements Callable<String> {
        private final AtomicIntegerArray acknowledged = new AtomicIntegerArray(WORKERS);
        private volatile Shape current = new Shape();

        private Void spin(int worker) {
            Tally tally = new Tally();
            long shadow = 0;
            int lastSides = -1;
            synchronized (tally) {
                for (Shape shape = current; shape != null; shape = current) {
                    tally.calls++;
                    int sides = shape.sides();
                    tally.halves += 0.5;
                    shadow += 3;
                    if (sides != shape.expectedSides) {
                        throw new AssertionError("stale code answered " + sides + " for " + shape.getClass());
                    }
                    if ((shadow & 0x3ff) == 0 && sides != lastSides) {
                        lastSides = sides;
                        acknowledged.set(worker, sides + 1);
                    }
                }
            }
            if (tally.calls * 3 != shadow || tally.halves * 2 != tally.calls) {
                throw new AssertionError("frame state was lost");
            }
            return null;
        }

        private void awaitWorkers(FutureTask<?>[] workers) throws InterruptedException {
            for (int worker = 0; worker < WORKERS; worker++) {
                while (acknowledged.get(worker) != current.expectedSides + 1 && !workers[worker].isDone()) {
                    Thread.sleep(1);
                }
            }
            Thread.sleep(WARM_UP_MILLIS);
        }

        @Override
        public String call() throws Exception {
            FutureTask<?>[] workers = new FutureTask<?>[WORKERS];
            for (int i = 0; i < WORKERS; i++) {
                int worker = i;
                workers[i] = new FutureTask<>(() -> spin(worker));
                new Thread(workers[i]).start();
            }
            try {
                awaitWorkers(workers);
                int sides = 3;
                for (String name : new String[] {"Deoptimisation$Triangle", "Deoptimisation$Square"}) {
                    Shape shape = (Shape) Class.forName(name).getConstructor().newInstance();
                    shape.expectedSides = sides++;
                    current = shape;
                    awaitWorkers(workers);
                }
            } finally {
                current = null;
            }
            for (FutureTask<?> worker : workers) {
                worker.get();
            }
            return "every override took effect";
        }
    }

    public static void main(String[] args) throws Exception {
        int scale = Integer.parseInt(args[0]);
        URL[] classPath = {Deoptimisation.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int round = 0; round <= scale / 20; round++) {
            // A new loader gives each round a hierarchy that has no subclasses yet.
            try (URLClassLoader loader = new URLClassLoader(classPath, ClassLoader.getPlatformClassLoader())) {
                Object scenario = loader.loadClass("Deoptimisation$Scenario").getConstructor().newInstance();
                System.out.println("round " + round + ": " + ((Callable<?>) scenario).call());
            }
        }
        System.out.println("ok");
    }
}
