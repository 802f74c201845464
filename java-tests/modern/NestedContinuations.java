// Continuations inside one another and inside a virtual thread, which yield through each other and move between threads.
// jdks: 21 25
// javac-options: --add-exports java.base/jdk.internal.vm=ALL-UNNAMED
// vm-options: -esa --add-exports java.base/jdk.internal.vm=ALL-UNNAMED

import java.util.Arrays;
import jdk.internal.vm.Continuation;
import jdk.internal.vm.ContinuationScope;
import support.Wait;

public class NestedContinuations {
    static final ContinuationScope OUTER = new ContinuationScope("outer"), INNER = new ContinuationScope("inner");
    static long sum;

    static void generate(int depth) {
        int[] own = {depth};
        if (depth > 0) {
            generate(depth - 1);
        } else {
            for (int i = 0; i < 200; i++) {
                sum = sum * 3 + i;
                Continuation.yield(i % 3 == 0 ? OUTER : INNER);
                if (i % 7 == 0) {
                    Thread.yield();
                }
            }
        }
        sum += own[0];
    }

    static void drive() {
        Continuation inner = new Continuation(INNER, () -> generate(60));
        while (!inner.isDone()) {
            inner.run();
            sum++;
        }
        throw new IllegalStateException("driven");
    }

    static long count(Continuation continuation, String method) {
        return Arrays.stream(continuation.getStackTrace()).filter(frame -> frame.getMethodName().equals(method)).count();
    }

    static void runAll() throws InterruptedException {
        Continuation outer = new Continuation(OUTER, NestedContinuations::drive);
        for (int turn = 0; turn < 60; turn++) {
            if (turn % 5 == 4 && !Thread.currentThread().isVirtual()) {
                Wait.start("other", outer::run).join();
            } else {
                outer.run();
            }
            if (turn % 20 == 0) {
                System.out.println(count(outer, "generate") + " and " + count(outer, "drive"));
                System.gc();
            }
        }
        try {
            while (!outer.isDone()) {
                outer.run();
            }
        } catch (IllegalStateException e) {
            System.out.println(e.getMessage() + " " + outer.isDone() + " " + sum);
        }
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3; round++) {
            runAll();
        }
        Thread.startVirtualThread(() -> support.Check.run("virtual", NestedContinuations::runAll)).join();
    }
}
