import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;

public class Main {
    static class Outer {}

    static class Inner {
        synchronized String look(boolean looks) {
            return looks ? monitors() : null;
        }
    }

    /** Each owned monitor, with the depth of its frame. */
    static native String monitors();

    /** The method whose frame in that thread holds an instance of the class. */
    static native String holder(Class<?> type, long threadId);

    /** The top frame at the last mount of a virtual thread. */
    static native String mountedIn();

    /** Whether the agent has been told of generated code at this address. */
    static native boolean isGenerated(long address);

    static native void enter();

    static native int exit();

    static String unshared(boolean looks) {
        Outer outer = new Outer();
        synchronized (outer) {
            return again(outer, looks);
        }
    }

    static String again(Outer outer, boolean looks) {
        synchronized (outer) {
            return new Inner().look(looks);
        }
    }

    static volatile boolean isReleased;
    static volatile int errors;

    static void keep() {
        Outer kept = new Outer();
        while (!isReleased) {
            LockSupport.park();
        }
        java.lang.ref.Reference.reachabilityFence(kept);
    }

    static synchronized void count(int error) {
        errors += error;
    }

    static void yieldAsOwner() {
        for (int i = 0; i < 50; i++) {
            enter();
            Thread.yield();
            count(exit());
        }
    }

    public static void main(String[] args) throws Exception {
        String owned = null;
        for (int i = 1; i <= 30_000; i++) {
            owned = unshared(i % 100 == 0);
        }
        System.out.println("owned:" + owned);

        ThreadFactory factory = Thread.ofVirtual().factory();
        Thread keeper = factory.newThread(Main::keep);
        keeper.start();
        while (keeper.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        System.out.println("held in " + holder(Outer.class, keeper.threadId()));
        isReleased = true;
        LockSupport.unpark(keeper);
        keeper.join();
        System.out.println("mounted in " + mountedIn());

        Thread[] owners = new Thread[4];
        for (int i = 0; i < owners.length; i++) {
            (owners[i] = factory.newThread(Main::yieldAsOwner)).start();
        }
        for (Thread owner : owners) {
            owner.join();
        }
        System.out.println("errors of raw monitors " + errors);

        var target = MethodHandles.empty(MethodType.methodType(void.class));
        long stub = Linker.nativeLinker().upcallStub(target, FunctionDescriptor.ofVoid(), Arena.global()).address();
        System.out.println("told of the stub " + isGenerated(stub));
    }
}
