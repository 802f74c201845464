public class Main {
    public static void main(String[] args) {
        java.lang.ref.WeakReference<Object> weak = new java.lang.ref.WeakReference<>(new Object());
        System.gc();
        System.out.println("collected: " + weak.refersTo(null) + ", colour: " + System.getProperty("colour"));
        System.out.println("500 is cached: " + (Integer.valueOf(500) == Integer.valueOf(500)));
        try {
            fail(null, 5);
        } catch (NullPointerException e) {
            System.out.println(e.getStackTrace().length + " frames: " + e.getMessage());
        }
    }

    static int fail(String text, int depth) {
        return depth == 0 ? text.length() : fail(text, depth - 1);
    }
}
