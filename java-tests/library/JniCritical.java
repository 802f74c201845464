// C code must not call Java in a critical section, but some does. The array stays where it is whatever Java allocates,
// and whichever thread asks for a collection. HotSpot 17 hangs here.
// vm-options: -Xmx128m -Xmn4m
// modes: default comp gc-stress
// jdk: 11
public class JniCritical {
    static Object[] kept = new Object[64];

    static native void writeAround(int[] array);

    static void churn() throws InterruptedException {
        Runnable allocate = () -> {
            for (int i = 0; i < 8000; i++) {
                kept[i % kept.length] = new Object[] {new byte[1000]};
            }
            System.gc();
        };
        allocate.run();
        Thread other = new Thread(allocate);
        other.start();
        other.join();
    }

    public static void main(String[] arguments) {
        System.loadLibrary("JniCritical");
        int[] array = new int[2];
        writeAround(array);
        System.gc();
        System.out.println(array[0] + " " + array[1] + " " + ((byte[]) ((Object[]) kept[0])[0]).length);
    }
}
