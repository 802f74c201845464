// javac-options: -g:source,lines
// jdk: 11
import java.util.function.Supplier;

/** Helpful NullPointerException messages (JEP 358), in code that has no local variable names. */
public class NullMessages {
    static NullMessages none;
    static int[][][][][][][] cube = new int[1][1][1][1][1][1][];
    static int[] zero = {0};
    NullMessages next;
    long wide;
    Object[] objects = new Object[300];

    static String nothing(int a, Object b, String[] c, StringBuilder d, java.util.List<String> e) { return null; }
    static int index() { return 0; }
    static int parameter(long a, String b) { return b.length(); }
    int instanceParameter(double a, int[] b) { return b.length; }
    static int overwritten(String a) { a = null; return a.length(); }
    static int maybeOverwritten(String a, boolean b) { if (b) a = "x"; return a.length(); }
    static int overwrittenOnFirstPath(String a, boolean b) { if (b) a = "x"; else index(); return a.length(); }
    static int overwrittenLater(String a) { while (true) { a.length(); a = "x"; } }
    static int incremented(String[] a, int i) { i++; return a[i].length(); }
    static int either(boolean c, String a, String b) { return (c ? a : b).length(); }
    static int eitherIndex(boolean c, String[] a) { return a[c ? 0 : 1].length(); }
    static int inHandler(String a) { try { throw new Error(); } catch (Error e) { return a.length(); } }
    static int inSwitch(int i, String a) { switch (i) { case 1: a = null; case 2: return a.length(); default: return 0; } }
    long own() { return next.wide; }

    static void show(String name, Supplier<?> expression) {
        run(name, expression::get);
    }

    static void run(String name, Runnable statement) {
        try {
            statement.run();
            System.out.println(name + ": done");
        } catch (NullPointerException e) {
            System.out.println(name + ": " + e.getMessage());
        }
    }

    public static void main(String[] args) {
        NullMessages one = new NullMessages(), loop = new NullMessages();
        NullMessages last = loop;
        for (int i = 0; i < 6; i++) last = last.next = new NullMessages();

        show("static", () -> none.wide);
        show("assign", () -> none.wide = 1);
        show("field", () -> one.next.next);
        show("this", one::own);
        show("long chain", () -> loop.next.next.next.next.next.next.next.next);
        show("deep array", () -> cube[0][0][0][0][0][0][0]);
        show("nested index", () -> one.objects[zero[zero[0]]].hashCode());
        show("call as index", () -> one.objects[index()].toString());
        show("computed index", () -> one.objects[index() + 1].toString());
        show("wide index", () -> one.objects[299].toString());
        show("new array", () -> (new String[1])[0].length());
        show("new object", () -> new NullMessages().next.wide);
        show("result", () -> nothing(1, null, null, null, null).regionMatches(0, "", 0, 0));
        show("cast", () -> ((String) one.objects[1]).isEmpty());
        show("constant", () -> ((Supplier<?>) null).get());
        show("load byte", () -> ((byte[]) null)[0]);
        show("load boolean", () -> ((boolean[]) null)[0]);
        show("store long", () -> ((long[]) null)[0] = 1);
        show("store object", () -> ((Object[]) null)[0] = 1);
        show("increment", () -> ((char[]) null)[0]++);
        show("unbox", () -> (Integer) one.objects[2] + 1);
        run("throw", () -> { throw null; });
        run("lock", () -> { synchronized (none) { index(); } });
        show("parameter", () -> parameter(1, null));
        show("instance parameter", () -> one.instanceParameter(1, null));
        show("overwritten", () -> overwritten(""));
        show("maybe overwritten", () -> maybeOverwritten(null, false));
        show("overwritten on first path", () -> overwrittenOnFirstPath(null, false));
        show("overwritten later", () -> overwrittenLater(null));
        show("incremented", () -> incremented(new String[2], 0));
        show("either", () -> either(true, null, null));
        show("either index", () -> eitherIndex(true, new String[2]));
        show("handler", () -> inHandler(null));
        show("switch", () -> inSwitch(2, null));
        show("library, with names", () -> "".contains(null));
        show("explicit", () -> { throw new NullPointerException(); });
        run("native", () -> System.arraycopy(null, 0, null, 0, 0));
        show("hidden frame", () -> ((java.util.function.Function<String, Integer>) String::length).apply(null));
    }
}
