// Virtual and platform threads share one monitor: they enter it, wait on it with and without a timeout, and notify.
// jdks: 25
// vm-options: -Djdk.virtualThreadScheduler.parallelism=2
// modes: default comp
import java.util.ArrayList;
import java.util.List;

public class MixedContention {
    static final int PAIRS = 6, ITEMS = Integer.getInteger("items", 1500);
    static Object garbage;

    int stock;
    long moved;

    synchronized void put(int round) throws InterruptedException {
        while (stock == 3) wait(round % 4 == 0 ? 1 : 0);
        stock++;
        garbage = new byte[4000];
        if (round % 64 == 0) Thread.yield();
        notifyAll();
    }

    synchronized void take() throws InterruptedException {
        while (stock == 0) wait();
        stock--;
        notifyAll();
    }

    public static void main(String[] args) throws Exception {
        MixedContention store = new MixedContention();
        List<Thread> threads = new ArrayList<>();
        for (int number = 0; number < 2 * PAIRS; number++) {
            boolean puts = number % 2 == 0;
            threads.add((number % 3 == 0 ? Thread.ofPlatform() : Thread.ofVirtual()).start(() -> {
                try {
                    for (int round = 0; round < ITEMS; round++) {
                        if (puts) store.put(round);
                        else store.take();
                        for (int i = 0; i < 10; i++) {
                            synchronized (store) {
                                store.moved++;
                            }
                        }
                    }
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(store.stock + " left, " + store.moved + " moved");
    }
}
