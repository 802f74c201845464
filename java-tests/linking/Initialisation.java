import static support.Check.*;

import java.util.concurrent.CountDownLatch;
import support.Wait;

/** Initialisation where it meets compiled code: hot initialisers, and first uses from methods that are already hot. */
public class Initialisation {
    static int clock;

    static int note(String what) {
        System.out.println(what + " is initialised at " + clock);
        return clock;
    }

    static class Read { static int value = note("Read"); }
    static class Written { static int value = note("Written"); }
    static class Made { static { note("Made"); } }

    static class Called {
        static { note("Called"); }

        static int call() { return 1; }
    }

    interface Constants { int VALUE = note("Constants"); }

    static class Fails {
        static int value = 1 / (clock - clock);
    }

    static int step(int i) {
        clock = i;
        return switch (i) {
            case 50_000 -> Read.value;
            case 100_000 -> Written.value = 2;
            case 150_000 -> new Made() == null ? 0 : 3;
            case 200_000 -> Called.call();
            case 250_000 -> Constants.VALUE;
            case 300_000 -> Fails.value;
            default -> 1;
        };
    }

    /** A final field that hot code reads before it is assigned must not be folded. */
    static class LateFinal {
        static final long BEFORE = sum();
        static final int LATE = Integer.parseInt("5");
        static final long AFTER = sum();

        static int late() { return LATE; }

        static long sum() {
            long sum = 0;
            for (int i = 0; i < 100_000; i++) {
                sum += late();
            }
            letCompilerFinish();
            return sum + late();
        }
    }

    static final CountDownLatch HOT = new CountDownLatch(1);
    static volatile boolean calling;

    /** Code compiled while its class is being initialised must still make other threads wait. */
    static class Slow {
        static int state = 1;

        static {
            for (int i = 0; i < 100_000; i++) {
                readSlow();
            }
            letCompilerFinish();
            HOT.countDown();
            while (!calling) {
                Thread.yield();
            }
            letCompilerFinish();
            state = 2;
        }

        static int state() { return state; }
    }

    static int readSlow() {
        return Slow.state();
    }

    /** Fails after its methods have become hot and an instance has escaped. */
    static class Escapes {
        static Object none;

        static {
            for (int i = 0; i < 100_000; i++) {
                escaped = makeEscapes();
            }
            letCompilerFinish();
            none.hashCode();
        }

        int alive() { return 1; }
    }

    static Escapes escaped;

    static Escapes makeEscapes() {
        return new Escapes();
    }

    static class Egg { static int value = Hen.value + 1; }
    static class Hen { static int value = Egg.value + 10; }

    public static void main(String[] args) throws Exception {
        long sum = 0;
        try {
            for (int i = 0; ; i++) {
                sum += step(i);
            }
        } catch (ExceptionInInitializerError e) {
            System.out.println(sum + " " + Written.value + " " + describe(e));
        }
        kind("after the failure", () -> step(300_000));
        show("final read early", () -> all(LateFinal.BEFORE, LateFinal.AFTER));
        show("cycle", () -> all(Egg.value, Hen.value));

        Thread initialiser = Wait.start("initialiser", Initialisation::readSlow);
        HOT.await();
        calling = true;
        System.out.println("another thread sees state " + readSlow());
        initialiser.join();

        kind("escaping", Initialisation::makeEscapes);
        kind("hot code after the failure", Initialisation::makeEscapes);
        show("the escaped instance", () -> escaped.alive());
    }
}
