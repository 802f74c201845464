// vm-options: -Xbatch -XX:CompileThreshold=100
// generator: true
// args: 0 200
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import support.Generator;

/**
 * Generates methods whose objects, boxes and arrays merge, nest, go round loops and are locked, and escape only on rare
 * paths. What escapes is compared by value and by identity.
 */
public class RandomEscapes extends Generator {
    public static class Node implements Cloneable {
        int value;
        long wide;
        double real;
        byte small;
        Node next;
        Object item;

        Node(int value) { this.value = value; }
        Node(int value, Node next) { this.value = value; this.next = next; }
        int weight() { return value + small; }
        Node plus(Node other) { return new Node(value + other.value); }
        synchronized int add(int amount, int divisor) { return (value += amount) / divisor; }

        Node copy() {
            try {
                return (Node) clone();
            } catch (CloneNotSupportedException e) {
                throw new AssertionError(e);
            }
        }
    }

    public static final class Heavy extends Node {
        final float extra;

        Heavy(int value) { super(value); extra = value / 4f; }
        @Override int weight() { return (int) extra; }
    }

    public record Pair(int number, Node node) {}

    public static final class Failure extends RuntimeException {
        final Node node;

        Failure(Node node) { super(null, null, false, false); this.node = node; }
    }

    public abstract static class Base implements Program {
        /** Too many to inline. */
        static final List<Consumer<Object>> CALLS = List.of(Base::touch, o -> touch(o), o -> touch(o), o -> touch(o), o -> touch(o), o -> touch(o));
        static Object global;
        Node old;
        Object kept, alsoKept;
        boolean invalidates;

        /** Each bit of {@code rare} opens some cold paths. */
        abstract long run(int x, int rare);

        /** Loads a subclass that compiled code has assumed away. */
        abstract void invalidate();

        static void touch(Object object) {
            if (object instanceof Node node) node.value += 5;
            else if (object instanceof int[] ints) ints[0] += 5;
            else if (object instanceof Base base && base.invalidates) base.invalidate();
        }

        @Override
        public String exercise(Random inputs) {
            long trained = digest(inputs, 130, inputs.nextBoolean() ? 0 : 0x0f), some = digest(inputs, 300, 0x3f);
            invalidates = true;
            return trained + " " + some + " " + digest(inputs, 20, 0) + " " + digest(inputs, 1200, 0xff);
        }

        private long digest(Random inputs, int calls, int opened) {
            long digest = 0;
            for (int call = 0; call < calls; call++) {
                Node before = old = new Node(call);
                global = kept = alsoKept = null;
                Object thrown = null;
                try {
                    digest = mix(digest, run(inputs.nextInt() >> 22, call % 8 == 7 ? inputs.nextInt() & inputs.nextInt() & opened : 0));
                } catch (Failure failure) {
                    thrown = failure.node;
                } catch (ArithmeticException | NullPointerException | IndexOutOfBoundsException | ClassCastException e) {
                    digest = mix(digest, e.getClass().getName().hashCode());
                }
                digest = mix(digest, shape(new Object[] {before, old, global, kept, alsoKept, thrown}, new ArrayList<>()));
            }
            return digest;
        }

        /** A digest of all that an object reaches, in which an object that is met again counts as its number. */
        private static long shape(Object object, List<Object> seen) {
            if (object == null) return -1;
            for (int i = 0; i < seen.size(); i++) {
                if (seen.get(i) == object) return i;
            }
            seen.add(object);
            long digest = object.getClass().getName().hashCode();
            if (Thread.holdsLock(object)) throw new AssertionError("still locked");
            if (object instanceof Node node) {
                digest = mix(mix(mix(digest + node.weight(), node.value), node.wide), Double.hashCode(node.real) + node.small);
                return mix(mix(digest, shape(node.next, seen)), shape(node.item, seen));
            } else if (object instanceof Pair pair) {
                return mix(digest + pair.number, shape(pair.node, seen));
            } else if (object instanceof Object[] array) {
                for (Object element : array) digest = mix(digest, shape(element, seen));
                return digest;
            }
            return mix(digest, object instanceof int[] ints ? Arrays.hashCode(ints)
                    : object instanceof byte[] bytes ? Arrays.hashCode(bytes) : object.hashCode());
        }
    }

    public static void main(String[] args) throws Exception {
        new RandomEscapes().run(args);
    }

    @Override
    protected String source(String name, int seed) {
        values();
        statements();
        String locals = """
                long h = x;
                int turn = 0;
                Node n2 = new Node(x + 2), m0 = null, m1 = #start;
                Integer b0 = x, b1 = x >> 3;
                Long wide = (long) x;
                Double real = x / 2.0;
                int[] a0 = {x, 1}, a1 = new int[3];
                byte[] bytes = new byte[4];
                Node[] nodes = {n2, null};
                Pair pair = new Pair(x, n1);
                Object any = #start;
                """;
        String helper = locals + "#statement\n#statement\nn1.wide += h;\nreturn #node;\n";
        helper = expand(helper);
        rule("statement", "#n = helper(#n, #n, #int, rare);");
        return expand("""
                import java.util.*;

                public class NAME extends RandomEscapes.Base {
                static class Hook { int get() { return 1; } }
                static class Late extends Hook { int get() { return 2; } }
                Hook hook = new Hook();
                void invalidate() { hook = (Hook) Loader.late(); }
                static class Loader { static Object late() { return new Late(); } }

                Node helper(Node n0, Node n1, int x, int rare) {
                %s}

                long run(int x, int rare) {
                Node n0 = new Node(x), n1 = new Node(1);
                %s%s
                if (#rare) alsoKept = new Object[] {n0, n1, n2, m0, m1, b0, b1, wide, real, a0, a1, bytes, nodes, pair, any};
                return h * 31 + #int + #int * 7L + n0.value + n1.wide;
                }
                }
                """.formatted(helper, locals, "#statement\n".repeat(3 + random.nextInt(8))))
                .replace("NAME", name).replaceAll("\\b(Node|Heavy|Pair|Failure)\\b", "RandomEscapes.$1");
    }

    private void values() {
        rule("n", "n0", "n1", "n2");
        rule("m", "m0", "m1");
        rule("b", "b0", "b1");
        rule("a", "a0", "a1");
        rule("start", "null", "null", "n0", "new Node(7)");
        rule("rare", "(rare & 1 << #8) != 0", "(rare & 1 << #8) != 0", "(rare & 1 << #8) != 0 && turn == #3");
        rule("test", "(x & 1 << #9) != 0", "(x & 1 << #9) != 0", "#rare", "(h & 3) == 0");
        rule("test", some("#n == #n", "#n != #m", "#m == null", "#n == old", "#n.next == #n", "b0 == b1", "#b == Integer.valueOf(x)",
                "a0 == a1", "any == #object", "any instanceof Node", "#n instanceof Heavy", "#n.getClass() == Node.class",
                "#n.equals(#m)", "b0.equals(b1)", "pair.equals(new Pair(x, #n))", "turn == #3", "kept == #object", "nodes[0] == #n"));
        rule("int", "x", "#n.value", "#200", "(int) h");
        rule("int", some("#n.weight()", "(int) #n.wide", "(int) #n.real", "#n.small", "(#b + 0)", "wide.intValue()", "real.intValue()",
                "#a[#2]", "#a.length", "#a[x & 1]", "bytes[#4]", "pair.number()", "pair.node().value", "turn", "old.value",
                "(m0 == null ? 3 : m0.value)", "(n1.next == null ? 4 : n1.next.value)", "(nodes[1] == null ? 5 : nodes[1].value)",
                "(any instanceof Integer i@ ? i@ : 6)", "(n0.item instanceof int[] i@ ? i@[0] : 7)", "hook.get()"));
        nested("int", 2, 20, "(#int + #int)", "(#int ^ #int)", "(#test ? #int : #int)");
        rule("node", "#n", "new Node(#int)");
        rule("node", some("new Node(#int, #n)", "new Heavy(#int)", "#n.plus(#n)", "#n.copy()", "pair.node()", "(#rare ? old : #n)", "old",
                "(m1 != null ? m1 : #n)", "(n0.next != null ? n0.next : #n)", "(any instanceof Node n@x ? n@x : #n)",
                "Optional.ofNullable(#m).orElse(#n)"));
        nested("node", 2, 25, "(#test ? #node : #node)");
        rule("nullable", "#node", "#m", "null", "(#test ? null : #node)", "#n.next", "nodes[#2]");
        rule("object", "(Object) #n", "(Object) #n", "(Object) #m", "(Object) #b", "(Object) #a");
        rule("object", some("(Object) wide", "(Object) real", "(Object) bytes", "(Object) nodes", "(Object) pair", "any", "#n.item"));
    }

    private void statements() {
        rule("escape", "kept = #object;", "alsoKept = #object;", "global = #object;", "old.next = #n;", "old = #n;", "old.item = #object;",
                "CALLS.get(Math.floorMod(x, 6)).accept(#object);", "kept = new Object[] {#object, #object};",
                "h += System.identityHashCode(n0) == n0.hashCode() ? 1 : 2;", "h += Thread.holdsLock(#n) ? 1 : 2;");
        rule("fault", "if (#rare) throw new Failure(#n);", "h += #int / (~rare >> #8 & 1);", "h += #a[rare >> #8 & 3];",
                "h += (#rare ? null : #n).value;", "h += ((Node) (#rare ? any : #n)).value;", "h += #n.add(#int, ~rare >> #8 & 1);");
        rule("statement", "if (#rare) { #escape }", "h = h * 31 + #int;", "#n.value += #int;", "#n = #node;");
        rule("statement", some("#n.wide = h;", "#n.real += #int;", "#n.small = (byte) #int;", "#n.next = #nullable;", "#n.item = #object;",
                "#m = #nullable;", "any = #object;", "#b = (int) #int;", "#b = #b;", "#b++;", "wide += #int;", "real = real * 0.5 + #int;",
                "#a[#2] = #int;", "#a[x & 1]++;", "#a = new int[] {#int, #int};", "#a = #a;", "#a = #a.clone();", "#a = new int[2 + (x & 1)];",
                "System.arraycopy(#a, 0, #a, 1, 1);", "#a = Arrays.copyOf(#a, 3);", "bytes[#4] += #int;", "nodes[#2] = #nullable;",
                "nodes = new Node[] {#n, nodes[0]};", "pair = new Pair(#int, #node);", "{ Node t@ = n0; n0 = n1; n1 = t@; }",
                "{ Node t@ = n0; n0 = n1; n1 = n2; n2 = t@; }", "{ int[] t@ = a0; a0 = a1; a1 = t@; }", "#fault", "#fault",
                "if (#test) { #escape }", "for (int e@ : #a) h += e@;", "h += #n.add(#int, 1);",
                "{ CALLS.get(Math.floorMod(x, 6)).accept(this); h += hook.get(); }"));
        rule("block", "#statement", "#statement\n#statement", "#statement\n#statement\n#statement");
        rule("turns", "3", "(x & 3)", "(x & 7) + 1");
        nested("statement", 3, 30, "if (#test) {\n#block\n} else {\n#block\n}", "if (#rare) {\n#escape\n#block\n}");
        nested("statement", 3, 30, some("if (#test) {\n#block\n}", "for (int i@ = 0; i@ < #turns; i@++) {\nturn = i@;\n#block\n}",
                "for (int i@ = 0; i@ < #turns; i@++) {\nturn = i@;\n#block\nif (#test) break;\n#statement\n}",
                "for (int i@ = 0; i@ < #turns; i@++) {\nturn = i@;\nn0 = n0.plus(#n);\nif (#test) continue;\n#block\n}",
                "{ int i@ = 0; do {\nm0 = n1;\nn1 = new Node(#int);\n#block\n} while ((turn = ++i@) < #turns); }",
                "synchronized (#n) {\n#block\n}", "{ Node l@ = #node; synchronized (l@) {\n#block\nif (#rare) l@.notifyAll();\n} }",
                "synchronized (#a) { synchronized (#n) {\n#block\n#fault\n} }",
                "try {\n#block\n#fault\n#statement\n} catch (RuntimeException e@) {\n#block\n}",
                "try {\n#block\nif (#test) throw new Failure(#node);\n} catch (Failure e@) {\n#n = e@.node;\n}",
                "try {\n#fault\n#block\n} finally {\n#statement\n}",
                "switch (x >> #5 & 3) {\ncase 0: #statement\ncase 1: #statement\nbreak;\ncase 2: #statement\n}"));
    }
}
