// Interned strings that die at once are freed by young collections. The heap is too large for any other to be due.
// vm-options: -Xms512m -Xmx512m -Xmn4m
// modes: default comp
import java.lang.ref.WeakReference;

public class InternGarbage {
    static volatile Object sink;

    public static void main(String[] arguments) {
        String prefix = "x".repeat(200);
        String kept = (prefix + "kept").intern();
        Runtime runtime = Runtime.getRuntime();
        WeakReference<Object> canary = new WeakReference<>(new Object());
        long most = 0;
        int collections = 0;
        for (int i = 0; i < 250_000; i++) {
            sink = (prefix + i).intern();
            if (canary.refersTo(null)) {
                most = Math.max(most, runtime.totalMemory() - runtime.freeMemory() >> 20);
                collections++;
                canary = new WeakReference<>(new Object());
            }
        }
        System.out.println("collections leave under 20 MB: " + (collections > 10 && most < 20));
        System.out.println("a live string stays interned: " + ((prefix + "kept").intern() == kept));
    }
}
