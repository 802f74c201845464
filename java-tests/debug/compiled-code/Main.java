public class Main {
    static native void setBreakpoint(boolean isSet);

    static native int hits();

    static int marked(int i) {
        return i + 1;
    }

    static int caller(int i) {
        return 2 * marked(i);
    }

    static int bystander(int i) {
        return 3 * i;
    }

    static void phase(String name) throws Exception {
        System.out.println("phase " + name);
        // Through reflection, each is compiled by itself.
        for (String method : new String[] {"marked", "caller", "bystander"}) {
            var called = Main.class.getDeclaredMethod(method, int.class);
            for (int i = 0; i < 5000; i++) {
                called.invoke(null, i);
            }
        }
        System.out.println("phase ends with " + hits() + " hits");
    }

    public static void main(String[] args) throws Exception {
        phase("without a breakpoint");
        setBreakpoint(true);
        phase("with one");
        setBreakpoint(false);
        phase("without it again");
    }
}
