import static support.Check.*;
import static support.Table.*;

/** Switches, loops and joins: as javac writes them here, and as it never would in ControlFlow.jasm. */
public class ControlFlow {
    enum Colour { RED, GREEN, BLUE }

    public static void main(String[] args) {
        unary("tableswitch", INT, INT, a -> dense((int) a));
        unary("lookupswitch", INT, INT, a -> sparse((int) a));
        unary("table at the top of int", INT, INT, a -> Flow.highTable((int) a));
        unary("table at the bottom of int", INT, INT, a -> Flow.lowTable((int) a));
        unary("empty lookupswitch", INT, INT, a -> Flow.emptyLookup((int) a));
        unary("goto_w", INT, INT, a -> Flow.far((int) a));
        unary("branch to next", INT, INT, a -> Flow.branchToNext((int) a));
        unary("stack across a join", INT, LONG, a -> Flow.stackAcrossJoin((int) a));
        unary("irreducible", INT, INT, a -> Flow.irreducible((int) a, 9));
        unary("loop at entry", INT, INT, a -> Flow.loopAtEntry((int) a));
        unary("swapping loop", INT, INT, a -> rotate((int) a, 2, 3));
        binary("lcmp as a value", LONG, (a, b) -> Flow.lcmp(a, b));
        binary("fcmpl, fcmpg as values", FLOAT, FLOAT, INT, (a, b) -> Flow.fcmp(f(a), f(b)));
        binary("dcmpl, dcmpg as values", DOUBLE, DOUBLE, INT, (a, b) -> Flow.dcmp(d(a), d(b)));
        support.Table.heat();

        hot("strings with one hash code", () -> all(text("Aa"), text("BB"), text("C#"), text("")));
        hot("enum", () -> all(colour(Colour.RED), colour(Colour.GREEN), colour(Colour.BLUE)));
        hot("labelled", () -> labelled(5));
        heat(4000);

        // One call each, long enough to be replaced on the stack.
        show("irreducible, entered at the top", () -> Flow.irreducible(2, 400_000));
        show("irreducible, entered in the middle", () -> Flow.irreducible(3, 400_000));
        show("loop over a non-empty stack", () -> Flow.loopOverStack(400_000));
        show("loop by a backward switch", () -> Flow.switchLoop(400_000));
        show("loop around an unconstructed object", () -> Flow.loopInsideNew(400_000));
    }

    static int dense(int a) {
        int r = 0;
        switch (a) {
            case -2: r += 1;
            case -1: r += 2; break;
            case 1: return 10;
            default: r += 4;
            case 2: case 3: r += 8;
        }
        return r;
    }

    static int sparse(int a) {
        return switch (a) {
            case Integer.MIN_VALUE -> 1;
            case -129 -> 2;
            case 0, 33 -> 3;
            case 255 -> 4;
            case 0x10000 -> 5;
            case Integer.MAX_VALUE -> 6;
            default -> 7;
        };
    }

    /** The values at the loop's head are each other's predecessors. */
    static int rotate(int a, int b, int c) {
        for (int n = a & 7; n > 0; n--) {
            int t = a;
            a = b;
            b = c;
            c = t;
        }
        return a * 100 + b * 10 + c;
    }

    static int text(String s) {
        return switch (s) {
            case "Aa" -> 1;
            case "BB" -> 2;
            case "" -> 3;
            default -> 4;
        };
    }

    static int colour(Colour c) {
        return switch (c) {
            case RED -> 1;
            case GREEN, BLUE -> 2;
        };
    }

    static int labelled(int n) {
        int sum = 0;
        outer:
        for (int i = 0; ; i++) {
            int j = 0;
            do {
                if (j > i) continue outer;
                if (i * j > n) break outer;
                sum = sum * 3 + j;
            } while (++j < n);
        }
        return sum;
    }
}
