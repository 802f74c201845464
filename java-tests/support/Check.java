package support;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** Prints what an expression yields or throws, and checks that it does the same once it is hot. */
public final class Check {
    private static final List<Case> CASES = new ArrayList<>();

    public interface Expression {
        Object evaluate() throws Throwable;
    }

    public interface Statement {
        void execute() throws Throwable;
    }

    private static final class Case {
        String name;
        Expression expression;
        Object cold;
    }

    private Check() {}

    /** Evaluates once. */
    public static void show(String name, Expression expression) {
        System.out.println(name + ": " + describe(outcome(expression)));
    }

    public static void run(String name, Statement statement) {
        try {
            statement.execute();
            System.out.println(name + ": done");
        } catch (Throwable thrown) {
            System.out.println(name + ": " + describe(thrown));
        }
    }

    /** Evaluates once, and leaves out the message of what is thrown: for wording that is each VM's own. */
    public static void kind(String name, Expression expression) {
        Object outcome = outcome(expression);
        System.out.println(name + ": " + (outcome instanceof Throwable ? outcome.getClass() : describe(outcome)));
    }

    /** Evaluates once now, and again in every round of the next {@link #heat}. */
    public static void hot(String name, Expression expression) {
        Case added = new Case();
        added.name = name;
        added.expression = expression;
        added.cold = outcome(expression);
        System.out.println(name + ": " + describe(added.cold));
        CASES.add(added);
    }

    public static void heat(int rounds) {
        for (int round = 0; round < rounds; round++) {
            if (round == rounds * 9 / 10) {
                letCompilerFinish();
            }
            for (int i = 0; i < CASES.size(); i++) {
                Case current = CASES.get(i);
                Object outcome = outcome(current.expression);
                if (!same(outcome, current.cold)) {
                    System.out.println(current.name + " CHANGED in round " + round + ": " + describe(outcome));
                    CASES.remove(i--);
                }
            }
        }
        System.out.println(CASES.size() + " cases are the same hot as cold");
        CASES.clear();
    }

    /** Gives a background compiler a turn, so that what follows is likely to run compiled. No result depends on it. */
    public static void letCompilerFinish() {
        try {
            Thread.sleep(60);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    public static String describe(Object value) {
        if (value instanceof NullPointerException) {
            return value.getClass().getName(); // The message of an implicit one is a service, not a semantic.
        } else if (value instanceof Throwable) {
            Throwable thrown = (Throwable) value;
            return thrown + (thrown.getCause() == null ? "" : " <- " + describe(thrown.getCause()));
        }
        if (value == null || !value.getClass().isArray()) {
            return String.valueOf(value);
        }
        String wrapped = Arrays.deepToString(new Object[] {value});
        return wrapped.substring(1, wrapped.length() - 1);
    }

    public static Object[] all(Object... values) {
        return values;
    }

    private static Object outcome(Expression expression) {
        try {
            return expression.evaluate();
        } catch (VerifyError mistake) {
            throw mistake; // Bad assembly must stop the fixture, not become its expected output.
        } catch (Throwable thrown) {
            return thrown;
        }
    }

    private static boolean same(Object a, Object b) {
        if (a instanceof Throwable && b instanceof Throwable) {
            Throwable x = (Throwable) a, y = (Throwable) b;
            return x.getClass() == y.getClass()
                    && (x instanceof NullPointerException || Objects.equals(x.getMessage(), y.getMessage()));
        }
        return Objects.deepEquals(a, b);
    }
}
