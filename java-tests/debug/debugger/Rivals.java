import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;

/** A thread of either kind that contends, waits, sleeps and parks. */
public class Rivals {
    static final Object LOCK = new Object();
    static volatile boolean isReleased;

    static void parked() {}

    static void work() {
        int stage = 1;
        try {
            synchronized (LOCK) {
                LOCK.wait(1);
            }
            Thread.sleep(1);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
        stage++;
        while (!isReleased) {
            LockSupport.park();
        }
        System.out.println("stage " + stage);
    }

    public static void main(String[] args) throws Exception {
        ThreadFactory factory = Thread::new;
        if (args[0].equals("virtual")) {
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            factory = (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
        }
        Thread rival = factory.newThread(Rivals::work);
        rival.setName("rival");
        synchronized (LOCK) {
            rival.start();
            while (rival.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
        }
        while (LockSupport.getBlocker(rival) != null || rival.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        parked();
        isReleased = true;
        LockSupport.unpark(rival);
        rival.join();
    }
}
