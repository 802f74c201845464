// args: 2
// jdk: 11
import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;

/**
 * Exceptions from small, hot, inlinable methods carry every frame with its exact line number.
 * Each implicit exception happens once only, because HotSpot drops the traces of repeated ones.
 */
public class InlinedStackTraces {
    private static final int EXPLICIT = 1;
    private static final IntUnaryOperator STEP = fault -> middle(fault) + 1;

    /** Indexed by fault number: the harmless operand, except at the fault that uses the table. */
    private static final int[] DIVISORS = {1, 1, 0, 1, 1, 1, 1, 1};
    private static final int[] INDICES = {0, 0, 0, 99, 0, 0, 0, 0};
    private static final String[] TEXTS = {"", "", "", "", null, "", "", ""};
    private static final Object[] BOXES = {0, 0, 0, 0, 0, "text", 0, 0};
    private static final Object[][] SHELVES = new Object[8][1];
    private static final int[] LENGTHS = {0, 0, 0, 0, 0, 0, 0, -1};

    private static long sum;
    private static int finallyRuns;

    static final class Checked {
        final int value;

        Checked(int fault) {
            if (fault == EXPLICIT) {
                throw new IllegalStateException();
            }
            value = fault;
        }
    }

    static int divide(int fault) { return 100 / DIVISORS[fault]; }

    static int index(int fault) { return DIVISORS[INDICES[fault]]; }

    static int dereference(int fault) { return TEXTS[fault].length(); }

    static int cast(int fault) { return (Integer) BOXES[fault]; }

    static void store(int fault) { SHELVES[fault][0] = "text"; }

    static int allocate(int fault) { return new int[LENGTHS[fault]].length; }

    static int inner(int fault) {
        store(fault);
        return new Checked(fault).value
                + divide(fault)
                + index(fault)
                + dereference(fault)
                + cast(fault)
                + allocate(fault);
    }

    static synchronized int middle(int fault) {
        try {
            return inner(fault);
        } finally {
            finallyRuns++;
        }
    }

    /** Calls harmlessly many times and then with the fault, all from one call site. */
    static String provoke(int fault, int calls) {
        try {
            for (int remaining = calls; remaining >= 0; remaining--) {
                sum += STEP.applyAsInt(remaining == 0 ? fault : 0);
            }
        } catch (RuntimeException e) {
            return e.getClass().getSimpleName() + " at " + Arrays.stream(e.getStackTrace())
                    .takeWhile(frame -> !frame.getMethodName().equals("main"))
                    .map(frame -> frame.getMethodName() + ":" + frame.getLineNumber())
                    .collect(Collectors.joining(" < "));
        }
        throw new AssertionError("fault " + fault + " did not throw");
    }

    public static void main(String[] args) {
        int scale = Integer.parseInt(args[0]);
        SHELVES[6] = new Integer[1];
        for (int fault : List.of(2, 3, 4, 5, 6, 7)) {
            System.out.println(provoke(fault, 30_000 * scale));
        }
        String first = provoke(EXPLICIT, 0);
        for (int i = 0; i < 200 * scale; i++) {
            String again = provoke(EXPLICIT, 100);
            if (!again.equals(first)) {
                throw new AssertionError(again + " instead of " + first);
            }
        }
        System.out.println(first);
        System.out.println("sum " + sum + ", finally blocks " + finallyRuns);
        if (Thread.holdsLock(InlinedStackTraces.class)) {
            throw new AssertionError("unwinding kept a monitor");
        }
        System.out.println("ok");
    }
}
