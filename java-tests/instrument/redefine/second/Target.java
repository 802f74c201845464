import java.util.function.IntSupplier;
import java.util.function.Supplier;

/** The same members as the first version, in another order and on other lines. */
@Main.Note(text = "second class", number = 5, kinds = {Thread.State.NEW, Thread.State.BLOCKED})
public class Target implements IntSupplier {
    @Main.Note(text = "second field", number = 6) static int state = 20;
    final int made;

    static int becomesJava() {
        return 42;
    }

    static Throwable trace(@Main.Note(text = "second parameter", number = 8) int unused) {
        return new Error();
    }

    static Supplier<String> lambda() {
        return Target::text;
    }

    private static String text() {
        return "second lambda";
    }

    static synchronized String around(Runnable action) {
        action.run();
        try {
            throw new ArithmeticException("second " + value());
        } catch (ArithmeticException e) {
            return e.getMessage() + " at line " + e.getStackTrace()[0].getLineNumber();
        }
    }

    public int getAsInt() {
        return state + 2;
    }

    @Main.Note(text = "second method", number = 7)
    public static int value() {
        return 2;
    }

    public Target() {
        made = 2;
    }
}
