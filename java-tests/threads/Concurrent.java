import static support.Check.*;

import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.stream.LongStream;
import support.Wait;

/** java.util.concurrent under contention: it rests on parking and on every kind of atomic. */
public class Concurrent {
    static class Fibonacci extends RecursiveTask<Integer> {
        final int n;

        Fibonacci(int n) { this.n = n; }

        @Override
        protected Integer compute() {
            if (n < 2) return n;
            ForkJoinTask<Integer> left = new Fibonacci(n - 1).fork();
            return new Fibonacci(n - 2).compute() + left.join();
        }
    }

    public static void main(String[] args) throws Exception {
        ConcurrentHashMap<Integer, Integer> map = new ConcurrentHashMap<>();
        ConcurrentLinkedQueue<Integer> queue = new ConcurrentLinkedQueue<>();
        LongAdder adder = new LongAdder();
        AtomicReference<Long> boxed = new AtomicReference<>(0L);
        Lock lock = new ReentrantLock();
        int[] locked = {0};
        CyclicBarrier barrier = new CyclicBarrier(4);
        Wait.inParallel(4, () -> {
            for (int i = 0; i < 3000; i++) {
                if (i % 500 == 0) barrier.await();
                map.merge(i % 700 * 64, 1, Integer::sum);
                queue.add(i);
                adder.add(queue.remove());
                boxed.updateAndGet(value -> value + 1000);
                lock.lock();
                locked[0]++;
                lock.unlock();
            }
        });
        show("shared", () -> all(map.size(), map.get(0), queue.size(), adder, boxed, locked));

        ExecutorService pool = Executors.newFixedThreadPool(2);
        SynchronousQueue<Integer> handOff = new SynchronousQueue<>();
        Future<Integer> receiver = pool.submit(() -> {
            int sum = 0;
            for (int i = 0; i < 200; i++) sum += handOff.take();
            return sum;
        });
        for (int i = 0; i < 200; i++) handOff.put(i);
        show("handed off", receiver::get);
        show("failing task", () -> pool.submit(() -> List.of().iterator().next()).get());
        Future<Integer> stuck = pool.submit(handOff::take);
        show("timeout", () -> stuck.get(5, TimeUnit.MILLISECONDS));
        show("composed", () -> CompletableFuture.supplyAsync(() -> 6, pool).thenApplyAsync(n -> n * 7, pool).get());
        pool.shutdownNow();
        show("terminated", () -> pool.awaitTermination(1, TimeUnit.DAYS));

        show("fork and join", () -> new ForkJoinPool(3).invoke(new Fibonacci(18)));
        show("parallel stream", () -> LongStream.range(0, 30_000).parallel().map(n -> n * n).sum());
    }
}
