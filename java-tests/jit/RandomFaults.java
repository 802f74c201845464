// vm-options: -Xbatch -XX:CompileThreshold=100
// generator: true
// args: 0 100
import java.util.Random;
import java.util.regex.Pattern;
import support.Generator;

/**
 * Generates methods in which the VM throws, up to two calls below a handler. Some handlers drop the exception, and others
 * look at its message and trace, at once or after the method has returned, always or on a rare path.
 */
public class RandomFaults extends Generator {
    public abstract static class Base implements Program {
        final int[] ints = {1, 2, 3, 4};
        final long[] longs = {5, 6};
        final Object[] things = {"text", 7}, strings = new String[2];
        final Base[] selves = {this, null};
        final int[][] rows = {ints, null};
        final Integer[] boxes = {1000, null};
        int value;
        Throwable kept, earlier;

        /** Each bit of {@code faults} makes some instructions throw, and each of {@code rare} opens some cold paths. */
        abstract long run(int x, int faults, int rare);

        int value() {
            return value;
        }

        static long message(Throwable thrown) {
            return String.valueOf(thrown.getMessage()).hashCode();
        }

        static long top(Throwable thrown) {
            return place(thrown.getStackTrace()[0]);
        }

        static long all(Throwable thrown) {
            if (thrown == null) return 0;
            long digest = mix(thrown.getClass().getName().hashCode() + thrown.getSuppressed().length, message(thrown));
            for (StackTraceElement frame : thrown.getStackTrace()) digest = mix(digest, place(frame));
            return mix(digest, all(thrown.getCause()));
        }

        private static long place(StackTraceElement frame) {
            return frame.getMethodName().hashCode() * 1000L + frame.getLineNumber();
        }

        @Override
        public String exercise(Random inputs) {
            return digest(inputs, 130, inputs.nextBoolean() ? 0 : 3, 0) + " " + digest(inputs, 300, 15, 0) + " " + digest(inputs, 300, 15, 15);
        }

        private long digest(Random inputs, int calls, int faults, int rare) {
            long digest = 0;
            for (int call = 0; call < calls; call++) {
                try {
                    digest = mix(digest, run(inputs.nextInt(100), inputs.nextInt() & inputs.nextInt() & faults, call % 8 == 7 ? inputs.nextInt() & rare : 0));
                } catch (RuntimeException e) {
                    kept = e;
                }
                if (kept != null) digest = mix(digest, kept == earlier ? 1 : call % 4 == 3 ? all(kept) : 2);
                digest = mix(digest, value + ints[0]);
                earlier = kept;
                kept = null;
            }
            return digest;
        }
    }

    public static void main(String[] args) throws Exception {
        new RandomFaults().run(args);
    }

    @Override
    protected String source(String name, int seed) {
        rule("bit", "(faults >> #4 & 1)");
        rule("rare", "(rare & 1 << #4) != 0");
        rule("fault", some("h += ints[#bit * (x + 4)];", "ints[-#bit] = x;", "h += longs[#bit + 1];", "h += x / (1 - #bit);", "h %= 1000L - 1000 * #bit;",
                "h += selves[#bit].value;", "selves[#bit].value += x;", "h += selves[#bit].value();", "h += rows[#bit].length;", "h += rows[#bit][#bit * 4];",
                "h += boxes[#bit];", "synchronized (selves[#bit]) { h++; }", "if (#bit != 0) throw (RuntimeException) null;",
                "h += ((String) things[#bit]).length();", "h += ((CharSequence) things[#bit]).length();", "strings[0] = things[#bit];",
                "h += new int[2 - #bit * (x + 3)].length;", "h += new byte[2][1 - 2 * #bit].length;", "h += Math.addExact(Integer.MAX_VALUE, #bit);",
                "h += java.util.Objects.checkIndex(x + 100 * #bit, 100);", "h += \"text\".charAt(3 + #bit);", "System.arraycopy(ints, 1, ints, 0, 3 + #bit);",
                "for (int i@ = 0; i@ < 4 + #bit; i@++) h += ints[i@];", "if (#bit != 0) throw new IllegalStateException(\"x is \" + x);"));
        rule("caught", "RuntimeException", "RuntimeException", "RuntimeException", oneOf("Throwable", "Exception"), "NullPointerException",
                "IndexOutOfBoundsException", "ArithmeticException | ClassCastException | ArrayStoreException");
        rule("look", "h += message(E);", "h += top(E);", "h += all(E);", "kept = E;", "last = E;", "throw E;", "throw new IllegalStateException(E);",
                "h += E.getClass().getName().length();", "h += (Object) E instanceof ArithmeticException ? 1 : 2;", "{ h += E == last ? 1 : 2; last = E; }",
                "{ E.addSuppressed(new Error()); kept = E; }", "h += top(E.fillInStackTrace());", "synchronized (E) { h++; }");
        rule("handler", "h += #9;", "value++;", "if (#rare) #look", "if (#rare) #look", oneOf("h++;", "if (x > 2) #look", "if (x < 10) #look"));
        rule("statement", "#fault", "#fault", "h = h * 31 + value++;\n#fault");
        rule("block", "#statement", "#statement\n#statement");
        rule("guarded", "try {\n#block\n} catch (#caught e@) {\nHANDLER(e@, #handler)\n}");
        nested("statement", 2, 35, "#guarded", "try {\n#block\n} finally {\nvalue += 3;\n}", "synchronized (this) {\n#block\n}",
                "for (int i@ = 0; i@ < 3; i@++) {\n#guarded\nfaults >>= 1;\n}");
        String method = "long %s(int x, int faults, int rare) {\nlong h = x;\nThrowable last = null;\n%s\nif (#rare) h += all(last);\nreturn h;\n}\n";
        String inner = expand(oneOf("", "synchronized ") + method.formatted("inner", "#statement"));
        rule("statement", "h += inner(x, faults, rare);");
        String middle = expand(method.formatted("middle", "#block"));
        rule("statement", "h += middle(x + 1, faults, rare);", "h += inner(x, faults >> 1, rare);");
        String run = expand(method.formatted("run", "#guarded\n".repeat(1 + random.nextInt(2))));
        String source = "public class " + name + " extends RandomFaults.Base {\n" + inner + middle + run + "}\n";
        // A handler's text is on one line, and names its exception E.
        return Pattern.compile("HANDLER\\((\\w+), (.*)\\)").matcher(source).replaceAll(match -> match.group(2).replaceAll("\\bE\\b", match.group(1)));
    }
}
