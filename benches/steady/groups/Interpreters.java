import java.util.function.BinaryOperator;

/** Interpreters of other languages. An operation is one turn of the guest's loop, or one character that is matched. */
public class Interpreters {
    private static final int TURNS = 2000;
    private static final int PUSH = 0, LOAD = 1, STORE = 2, ADD = 3, MULTIPLY = 4, XOR = 5, AND = 6, SHIFT = 7, LESS = 8, JUMP = 9, UNLESS = 10, RETURN = 11;

    /** {@code do { sum = (i & 3) != 0 ? sum * 31 + i : sum ^ sum >> 7; } while (++i < TURNS); return sum;} */
    private static final int[] PROGRAM = {
        LOAD, 0, PUSH, 3, AND, UNLESS, 17,
        LOAD, 1, PUSH, 31, MULTIPLY, LOAD, 0, ADD, JUMP, 25,
        LOAD, 1, LOAD, 1, PUSH, 7, SHIFT, XOR,
        STORE, 1, LOAD, 0, PUSH, 1, ADD, STORE, 0,
        PUSH, TURNS - 1, LOAD, 0, LESS, UNLESS, 0, LOAD, 1, RETURN,
    };

    static long execute(int[] code) {
        long[] stack = new long[8], locals = new long[2];
        for (int pc = 0, top = -1; ; ) {
            switch (code[pc++]) {
                case PUSH -> stack[++top] = code[pc++];
                case LOAD -> stack[++top] = locals[code[pc++]];
                case STORE -> locals[code[pc++]] = stack[top--];
                case ADD -> stack[--top] += stack[top + 1];
                case MULTIPLY -> stack[--top] *= stack[top + 1];
                case XOR -> stack[--top] ^= stack[top + 1];
                case AND -> stack[--top] &= stack[top + 1];
                case SHIFT -> stack[--top] >>= stack[top + 1];
                case LESS -> stack[--top] = stack[top] < stack[top + 1] ? 1 : 0;
                case JUMP -> pc = code[pc];
                case UNLESS -> pc = stack[top--] == 0 ? code[pc] : pc + 1;
                case RETURN -> {
                    return stack[top];
                }
                default -> throw new IllegalStateException("bad instruction at " + pc);
            }
        }
    }

    /** A tree of a dynamic language, whose values are boxed. */
    interface Node {
        Object evaluate(Object[] frame);
    }

    record Literal(Object value) implements Node {
        public Object evaluate(Object[] frame) {
            return value;
        }
    }

    record Local(int slot) implements Node {
        public Object evaluate(Object[] frame) {
            return frame[slot];
        }
    }

    record Assign(int slot, Node value) implements Node {
        public Object evaluate(Object[] frame) {
            return frame[slot] = value.evaluate(frame);
        }
    }

    record Binary(BinaryOperator<Object> operator, Node left, Node right) implements Node {
        public Object evaluate(Object[] frame) {
            return operator.apply(left.evaluate(frame), right.evaluate(frame));
        }
    }

    record If(Node test, Node then, Node otherwise) implements Node {
        public Object evaluate(Object[] frame) {
            return (Boolean.TRUE.equals(test.evaluate(frame)) ? then : otherwise).evaluate(frame);
        }
    }

    record While(Node test, Node... body) implements Node {
        public Object evaluate(Object[] frame) {
            Object last = null;
            while (Boolean.TRUE.equals(test.evaluate(frame))) {
                for (Node statement : body) last = statement.evaluate(frame);
            }
            return last;
        }
    }

    static Object add(Object left, Object right) {
        if (left instanceof Long a && right instanceof Long b) return Math.addExact(a, b);
        return ((Number) left).doubleValue() + ((Number) right).doubleValue();
    }

    static Node tree() {
        Node i = new Local(0), sum = new Local(1);
        Node isOdd = new Binary(Object::equals, new Binary((a, b) -> (Long) a & (Long) b, i, new Literal(1L)), new Literal(1L));
        return new While(new Binary((a, b) -> (Long) a < (Long) b, i, new Literal((long) TURNS)),
                new Assign(0, new Binary(Interpreters::add, i, new Literal(1L))),
                new Assign(1, new Binary(Interpreters::add, sum, new If(isOdd, i, new Literal(0.5)))));
    }

    /** A table-driven automaton, as scanner generators write them. It counts the visits to accepting states. */
    static long scan(String text, byte[] classes, short[][] transitions, boolean[] accepting) {
        long accepted = 0;
        int state = 0;
        for (int i = 0; i < text.length(); i++) {
            state = transitions[state][classes[text.charAt(i)] & 15];
            if (accepting[state]) accepted += i;
        }
        return accepted;
    }

    public static void main(String[] args) throws Throwable {
        Harness harness = new Harness(args);
        int[] code = PROGRAM.clone(), targets = Harness.ints(1, 200 * 16, 200);
        Node tree = tree();
        String text = String.join(" ", Harness.words(2, 4000, 'a'));
        byte[] classes = Harness.bytes(3, 128);
        short[][] transitions = new short[200][16];
        boolean[] accepting = new boolean[200];
        for (int i = 0; i < targets.length; i++) transitions[i / 16][i % 16] = (short) targets[i];
        for (int state = 0; state < accepting.length; state += 20) accepting[state] = true;

        harness.time("stackMachine", TURNS, () -> execute(code));
        harness.time("syntaxTree", TURNS, () -> tree.evaluate(new Object[] {0L, 0L}).hashCode());
        harness.time("automaton", text.length(), () -> scan(text, classes, transitions, accepting));
    }
}
