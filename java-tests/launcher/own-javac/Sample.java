import java.util.*;
import java.util.function.Function;

public class Sample<T extends Comparable<? super T>> implements AutoCloseable {
    enum Size { SMALL, LARGE }

    final List<T> items = new ArrayList<>();

    <R> Optional<R> largest(Function<? super T, ? extends R> view) {
        return items.stream().max(Comparator.naturalOrder()).map(view);
    }

    static String describe(Size size) {
        try (Sample<String> sample = new Sample<>()) {
            switch (size) {
                case SMALL: return "small " + sample.largest(text -> text.length() * 0.5);
                default: return new Object() { public String toString() { return size.name(); } }.toString();
            }
        }
    }

    @Override
    public void close() {}
}
