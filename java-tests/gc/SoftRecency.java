// vm-options: -Xmx64m -XX:SoftRefLRUPolicyMSPerMB=0
// modes: default int comp cached
import java.lang.ref.SoftReference;

/** With no allowance for free memory, a soft reference survives a collection only if it was used since the last. */
public class SoftRecency {
    public static void main(String[] args) throws InterruptedException {
        System.gc();
        SoftReference<Object> used = new SoftReference<>(new Object());
        SoftReference<Object> unused = new SoftReference<>(new Object());
        for (int round = 0; round < 3; round++) {
            Thread.sleep(3);
            used.get();
            System.gc();
            System.out.println("cleared: used " + used.refersTo(null) + ", unused " + unused.refersTo(null));
        }
    }
}
