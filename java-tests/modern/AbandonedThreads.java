// A parked virtual thread keeps what its frames hold and the classes that they run, but only while something can wake it.
// jdks: 21 25
// modes: default int comp cached
// vm-options: -Xmx96m -Djdk.trackAllThreads=false

import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import support.Check;
import support.Classes;
import support.Wait;

public class AbandonedThreads {
    static volatile WeakReference<Object> held;

    /** A thread that has yielded often may have a stack of its own. */
    static Thread parkHolding(int bytes, int yields) throws InterruptedException {
        Thread thread = Thread.startVirtualThread(() -> {
            byte[] array = new byte[bytes];
            held = new WeakReference<>(array);
            for (int i = 0; i < yields; i++) {
                Thread.yield();
            }
            LockSupport.park();
            Reference.reachabilityFence(array);
        });
        Wait.until(() -> thread.getState() == Thread.State.WAITING || !thread.isAlive());
        return thread;
    }

    public static class Plugin implements IntConsumer {
        public void accept(int depth) {
            descend(depth, depth > 100);
        }

        static int descend(int depth, boolean parks) {
            if (depth == 0 && parks) {
                LockSupport.park();
            }
            return depth == 0 ? 0 : descend(depth - 1, parks) + 1;
        }
    }

    static Thread parkInPlugin() throws Exception {
        Class<?> plugin = new Classes("plugin").copy("AbandonedThreads$Plugin");
        held = new WeakReference<>(plugin);
        IntConsumer[] once = {(IntConsumer) plugin.getConstructor().newInstance()};
        for (int i = 0; i < 3000; i++) {
            once[0].accept(10);
        }
        Check.letCompilerFinish();
        Thread thread = Thread.startVirtualThread(() -> take(once).accept(200));
        Wait.state(thread, Thread.State.WAITING);
        return thread;
    }

    static IntConsumer take(IntConsumer[] once) {
        IntConsumer taken = once[0];
        once[0] = null;
        return taken;
    }

    public static void main(String[] args) throws Exception {
        for (int yields : new int[] {0, 100}) {
            Thread thread = parkHolding(100, yields);
            System.gc();
            System.out.println("kept after " + yields + " yields: " + (held.get() != null));
            Reference.reachabilityFence(thread);
            thread = null;
            parkHolding(100, yields);
            System.out.println("abandoned: " + Wait.collected(() -> held.get() == null));
        }

        int parked = 0;
        for (int i = 0; i < 40; i++) {
            parked += parkHolding(8 << 20, 100).isAlive() ? 1 : 0;
        }
        System.out.println(parked + " threads have had more than the heap between them");

        Thread thread = parkInPlugin();
        System.gc();
        System.gc();
        System.out.println("its class stays: " + (held.get() != null));
        LockSupport.unpark(thread);
        thread.join();
        System.out.println("and goes: " + Wait.collected(() -> held.get() == null));
    }
}
