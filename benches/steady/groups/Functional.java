import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;

/** What the compilers of Scala and Kotlin write: tuples, options, closures, boxes. An operation is one element or character. */
public class Functional {
    record Tuple<A, B>(A first, B second) {}

    abstract static class Option<T> {
        private static final Option<Object> NONE = new Option<>() {
            boolean isEmpty() { return true; }
            Object get() { throw new IllegalStateException(); }
        };

        abstract boolean isEmpty();

        abstract T get();

        @SuppressWarnings("unchecked")
        static <T> Option<T> none() { return (Option<T>) NONE; }

        final <R> Option<R> flatMap(Function<T, Option<R>> next) { return isEmpty() ? none() : next.apply(get()); }
        final <R> Option<R> map(Function<T, R> function) { return isEmpty() ? none() : new Some<>(function.apply(get())); }
        final Option<T> filter(Predicate<T> test) { return isEmpty() || test.test(get()) ? this : none(); }
        final T orElse(T fallback) { return isEmpty() ? fallback : get(); }
    }

    static final class Some<T> extends Option<T> {
        private final T value;

        Some(T value) { this.value = value; }
        boolean isEmpty() { return false; }
        T get() { return value; }
    }

    static Option<Integer> divide(int dividend, int divisor) {
        return divisor == 0 ? Option.none() : new Some<>(dividend / divisor);
    }

    static long options(int[] values) {
        long total = 0;
        for (int value : values) {
            total += divide(value, value & 15).flatMap(a -> divide(a + value, value & 48).filter(b -> b > 10).map(b -> a + b)).orElse(-1);
        }
        return total;
    }

    interface Sequence<T> extends Iterable<T> {
        default <R> Sequence<R> map(Function<T, R> function) {
            return () -> new Iterator<>() {
                final Iterator<T> source = iterator();

                public boolean hasNext() { return source.hasNext(); }
                public R next() { return function.apply(source.next()); }
            };
        }

        default Sequence<T> filter(Predicate<T> test) {
            return () -> new Iterator<>() {
                final Iterator<T> source = iterator();
                T ahead;

                public boolean hasNext() {
                    while (ahead == null && source.hasNext()) {
                        T candidate = source.next();
                        if (test.test(candidate)) ahead = candidate;
                    }
                    return ahead != null;
                }

                public T next() {
                    T next = hasNext() ? ahead : source.next();
                    ahead = null;
                    return next;
                }
            };
        }

        default Sequence<Tuple<T, Integer>> withIndex() {
            return () -> new Iterator<>() {
                final Iterator<T> source = iterator();
                int index;

                public boolean hasNext() { return source.hasNext(); }
                public Tuple<T, Integer> next() { return new Tuple<>(source.next(), index++); }
            };
        }

        default <R> R fold(R result, BiFunction<R, T, R> step) {
            for (T element : this) result = step.apply(result, element);
            return result;
        }
    }

    static long pipeline(List<Integer> values) {
        Sequence<Integer> sequence = values::iterator;
        return sequence.map(value -> value * 3).filter(value -> value % 4 != 0).withIndex()
                .map(pair -> (long) pair.first() * pair.second()).fold(0L, Long::sum);
    }

    /** The least, the greatest and the sum, carried as one value. */
    static long statistics(int[] values) {
        Tuple<Tuple<Integer, Integer>, Double> state = new Tuple<>(new Tuple<>(Integer.MAX_VALUE, 0), 0.0);
        for (int value : values) {
            Tuple<Integer, Integer> range = state.first();
            if (value < range.first()) range = new Tuple<>(value, range.second());
            if (value > range.second()) range = new Tuple<>(range.first(), value);
            state = new Tuple<>(range, state.second() + value);
        }
        return state.first().first() * 31L + state.first().second() + state.second().longValue();
    }

    /** An immutable set: a trie of five bits of the hash to a level, whose path is copied. No two keys have the same hash. */
    record Trie(int present, Object[] slots) {
        static final Trie EMPTY = new Trie(0, new Object[0]);

        Trie with(Object key, int shift) {
            int bit = 1 << (key.hashCode() >>> shift), at = Integer.bitCount(present & bit - 1);
            if ((present & bit) == 0) {
                Object[] longer = Arrays.copyOf(slots, slots.length + 1);
                System.arraycopy(slots, at, longer, at + 1, slots.length - at);
                longer[at] = key;
                return new Trie(present | bit, longer);
            }
            if (key.equals(slots[at])) return this;
            Trie child = slots[at] instanceof Trie trie ? trie : EMPTY.with(slots[at], shift + 5), changed = child.with(key, shift + 5);
            if (changed == slots[at]) return this;
            Object[] copy = slots.clone();
            copy[at] = changed;
            return new Trie(present, copy);
        }
    }

    static long distinct(List<Integer> keys) {
        Trie set = Trie.EMPTY;
        long added = 0;
        for (Integer key : keys) {
            Trie next = set.with(key, 0);
            if (next != set) added++;
            set = next;
        }
        return added;
    }

    /** Gives a value and the position after it. */
    interface Parser<T> {
        Option<Tuple<T, Integer>> parse(String text, int at);

        static Parser<Character> character(Predicate<Character> test) {
            return (text, at) -> at < text.length() && test.test(text.charAt(at)) ? new Some<>(new Tuple<>(text.charAt(at), at + 1)) : Option.none();
        }

        default <R> Parser<R> map(Function<T, R> function) {
            return (text, at) -> parse(text, at).map(result -> new Tuple<>(function.apply(result.first()), result.second()));
        }

        default <R> Parser<R> then(Parser<R> next) {
            return (text, at) -> parse(text, at).flatMap(result -> next.parse(text, result.second()));
        }

        /** This, and then any number of {@code more}. */
        default Parser<T> chain(Parser<T> more, BiFunction<T, T, T> join) {
            return (text, at) -> parse(text, at).map(result -> {
                for (Option<Tuple<T, Integer>> next; !(next = more.parse(text, result.second())).isEmpty(); ) {
                    result = new Tuple<>(join.apply(result.first(), next.get().first()), next.get().second());
                }
                return result;
            });
        }
    }

    static Parser<Long> sumOfProducts() {
        Parser<Long> digit = Parser.character(Character::isDigit).map(c -> (long) c - '0'), number = digit.chain(digit, (a, b) -> a * 10 + b);
        Parser<Long> product = number.chain(Parser.character(c -> c == '*').then(number), (a, b) -> a * b);
        return product.chain(Parser.character(c -> c == '+').then(product), Long::sum);
    }

    public static void main(String[] args) throws Throwable {
        Harness harness = new Harness(args);
        int[] values = Harness.ints(1, 4096, 100_000);
        List<Integer> many = Arrays.stream(values).boxed().toList(), few = List.copyOf(many.subList(0, 8));
        StringBuilder formula = new StringBuilder("1");
        for (int value : values) formula.append(value % 3 == 0 ? '*' : '+').append(value);
        String text = formula.toString();
        Parser<Long> parser = sumOfProducts();

        harness.time("options", values.length, () -> options(values));
        harness.time("tuples", values.length, () -> statistics(values));
        harness.time("sequencesSmall", few.size(), () -> pipeline(few));
        harness.time("sequencesLarge", many.size(), () -> pipeline(many));
        harness.time("persistentSet", many.size(), () -> distinct(many));
        harness.time("combinators", text.length(), () -> parser.parse(text, 0).get().first());
    }
}
