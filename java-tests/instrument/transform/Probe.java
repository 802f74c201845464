/** On the boot class path, for transformed classes of java.base to call. */
public class Probe {
    public static Thread watched;
    public static int hits;

    public static void hit() {
        if (Thread.currentThread() == watched) hits++;
    }
}
