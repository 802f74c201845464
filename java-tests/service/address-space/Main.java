import java.lang.reflect.Field;
import java.util.*;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import sun.misc.Unsafe;

/** Uses up the address space with threads and then with native memory, and works on each time. */
public class Main {
    public static void main(String[] args) throws Exception {
        work();
        Semaphore gate = new Semaphore(0);
        List<Thread> threads = new ArrayList<>();
        try {
            while (true) {
                // Large stacks, so that few threads are enough.
                Thread thread = new Thread(null, gate::acquireUninterruptibly, "waiter", threads.size() < 100 ? 0 : 8 << 20);
                thread.start();
                threads.add(thread);
            }
        } catch (OutOfMemoryError e) {
            System.out.println(e + "; at least 100 started: " + (threads.size() >= 100));
        }
        work();
        gate.release(threads.size());
        for (Thread thread : threads) {
            thread.join();
        }

        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        List<Long> blocks = new ArrayList<>();
        try {
            while (true) {
                blocks.add(unsafe.allocateMemory(1 << 20));
            }
        } catch (OutOfMemoryError e) {
            System.out.println(e);
        }
        work();
        blocks.forEach(unsafe::freeMemory);
        Thread last = new Thread(Main::work);
        last.start();
        last.join();
    }

    static void work() {
        System.out.println(IntStream.range(0, 200_000).mapToObj(Integer::toString).mapToLong(String::hashCode).sum());
        System.gc();
    }
}
