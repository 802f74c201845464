import java.util.function.IntSupplier;
import java.util.function.Supplier;

@Main.Note(text = "first class", number = 1)
public class Target implements IntSupplier {
    @Main.Note(text = "first field", number = 2) static int state = 10;
    final int made;

    public Target() {
        made = 1;
    }

    @Main.Note(text = "first method", number = 3)
    public static int value() {
        return 1;
    }

    public int getAsInt() {
        return state + 1;
    }

    static synchronized String around(Runnable action) {
        action.run();
        try {
            throw new IllegalStateException("first " + value());
        } catch (IllegalStateException e) {
            return e.getMessage() + " at line " + e.getStackTrace()[0].getLineNumber();
        }
    }

    static Supplier<String> lambda() {
        return Target::text;
    }

    private static String text() {
        return "first lambda";
    }

    static Throwable trace(@Main.Note(text = "first parameter", number = 4) int unused) {
        return new Throwable();
    }

    static native int becomesJava();
}
