// java.lang.foreign: every place where a C value can travel, in both directions; errno; heap access; shared arenas.
// jdks: 25
// vm-options: --enable-native-access=ALL-UNNAMED

import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import support.Check;
import support.Wait;

public class Foreign {
    static {
        System.loadLibrary("Foreign");
    }

    static final Linker LINKER = Linker.nativeLinker();
    static final Arena ARENA = Arena.ofAuto();
    static final StructLayout MIXED = MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_LONG);
    static final StructLayout FLOATS = MemoryLayout.structLayout(JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT);
    static final StructLayout PAIR = MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG);
    static final StructLayout LARGE = MemoryLayout.structLayout(MemoryLayout.sequenceLayout(5, JAVA_LONG));
    static final FunctionDescriptor SCALE = FunctionDescriptor.of(MIXED, MIXED, JAVA_INT);
    static final FunctionDescriptor SHIFT = FunctionDescriptor.of(LARGE, JAVA_INT, LARGE);
    static final FunctionDescriptor MANY = FunctionDescriptor.of(JAVA_DOUBLE,
            JAVA_INT, JAVA_DOUBLE, JAVA_LONG, JAVA_FLOAT, JAVA_INT, JAVA_DOUBLE, JAVA_LONG, JAVA_DOUBLE, JAVA_INT,
            JAVA_DOUBLE, JAVA_LONG, JAVA_DOUBLE, JAVA_INT, JAVA_DOUBLE, JAVA_LONG, JAVA_FLOAT, JAVA_INT, JAVA_DOUBLE);
    static final MethodHandle NARROW = c("narrow", FunctionDescriptor.of(JAVA_BYTE, JAVA_BYTE, JAVA_CHAR, JAVA_BOOLEAN));
    static final List<Thread> GUESTS = new ArrayList<>();

    static MethodHandle c(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(SymbolLookup.loaderLookup().findOrThrow(name), type, options);
    }

    static void downcalls() throws Throwable {
        MemorySegment mixed = ARENA.allocateFrom(JAVA_LONG, Double.doubleToLongBits(1.25), 40);
        mixed = (MemorySegment) c("mixed", SCALE).invoke(ARENA, mixed, 2);
        System.out.println("mixed: " + mixed.get(JAVA_DOUBLE, 0) + " " + mixed.get(JAVA_LONG, 8));
        Check.show("floats", () -> ((MemorySegment) c("floats", FunctionDescriptor.of(FLOATS, FLOATS))
                .invoke(ARENA, ARENA.allocateFrom(JAVA_FLOAT, 1, 2, 3))).toArray(JAVA_FLOAT));
        Check.show("pair", () -> ((MemorySegment) c("pair", FunctionDescriptor.of(PAIR, JAVA_LONG, JAVA_LONG))
                .invoke(ARENA, 1L << 40, -2L)).toArray(JAVA_LONG));
        Check.show("large", () -> ((MemorySegment) c("large", SHIFT)
                .invoke(ARENA, 100, ARENA.allocateFrom(JAVA_LONG, 1, 2, 3, 4, 5))).toArray(JAVA_LONG));
        Check.show("many", () -> c("many", MANY).invokeWithArguments(IntStream.range(5, 23).boxed().toList()));

        FunctionDescriptor weigh = FunctionDescriptor.of(JAVA_DOUBLE, JAVA_INT);
        List<Object> arguments = new ArrayList<>(List.of(10));
        for (int i = 0; i < 10; i++) {
            weigh = weigh.appendArgumentLayouts(JAVA_INT, JAVA_DOUBLE);
            Collections.addAll(arguments, i, i / 2.0);
        }
        System.out.println("variadic: " + c("weigh", weigh, Linker.Option.firstVariadicArg(1)).invokeWithArguments(arguments));

        FunctionDescriptor fail = FunctionDescriptor.of(JAVA_INT, JAVA_INT);
        Linker.Option errno = Linker.Option.captureCallState("errno"), onHeap = Linker.Option.critical(true);
        MemorySegment state = ARENA.allocate(Linker.Option.captureStateLayout());
        System.out.println("errno: " + c("fail", fail, errno).invoke(state, 34) + " " + state.get(JAVA_INT, 0));
        int[] numbers = {1, 2, 3, 4};
        c("fail", fail, errno, onHeap).invoke(MemorySegment.ofArray(numbers).asSlice(4), 77);
        c("increment", FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT), onHeap).invoke(MemorySegment.ofArray(numbers).asSlice(8), 2);
        Check.show("in the heap", () -> numbers);

        Check.hot("narrow", () -> (byte) NARROW.invokeExact((byte) -100, (char) 300, true));
        Check.heat(20_000);
    }

    static void visit() {
        System.gc();
        GUESTS.add(Thread.currentThread());
    }

    /** Each upcall goes back down to the C function of the same signature. */
    static void upcalls() throws Throwable {
        FunctionDescriptor real = FunctionDescriptor.of(JAVA_DOUBLE, ADDRESS);
        Check.show("call_many", () -> c("call_many", real).invoke(LINKER.upcallStub(c("many", MANY), MANY, ARENA)));
        Check.show("call_mixed", () -> c("call_mixed", real)
                .invoke(LINKER.upcallStub(c("mixed", SCALE).bindTo(ARENA), SCALE, ARENA)));
        Thread.ofVirtual().start(() -> Check.show("call_large", () -> c("call_large", FunctionDescriptor.of(JAVA_LONG, ADDRESS))
                .invoke(LINKER.upcallStub(c("large", SHIFT).bindTo(ARENA), SHIFT, ARENA)))).join();

        FunctionDescriptor none = FunctionDescriptor.ofVoid();
        MethodHandle visit = MethodHandles.lookup().findStatic(Foreign.class, "visit", none.toMethodType());
        try (Arena arena = Arena.ofConfined()) {
            c("on_new_thread", FunctionDescriptor.ofVoid(ADDRESS)).invoke(LINKER.upcallStub(visit, none, arena));
        }
        Thread guest = GUESTS.get(0);
        System.out.println("C thread: same " + (guest == GUESTS.get(1)) + ", daemon " + guest.isDaemon() + ", " + guest.getState());
    }

    static long sum(MemorySegment segment) {
        long sum = 0;
        for (int i = 0; i < 1 << 20; i++) {
            sum += segment.getAtIndex(JAVA_INT, i);
        }
        return sum;
    }

    /** The memory is large enough to be unmapped when it is freed, so that a late read would crash. */
    static void sharedArenas() throws InterruptedException {
        AtomicInteger passes = new AtomicInteger(), refused = new AtomicInteger();
        for (int round = 0; round < 4; round++) {
            Arena arena = Arena.ofShared();
            MemorySegment segment = arena.allocate(40 << 20, 4);
            int earlier = passes.get();
            Thread reader = Wait.start("reader", () -> {
                try {
                    while (sum(segment) == 0) {
                        passes.incrementAndGet();
                    }
                } catch (IllegalStateException closed) {
                    refused.incrementAndGet();
                }
            });
            for (int i = 0; i < 100 && passes.get() < earlier + 5; i++) {
                Thread.sleep(3);
            }
            arena.close();
            reader.join();
        }
        System.out.println("readers refused: " + refused);
    }

    public static void main(String[] args) throws Throwable {
        downcalls();
        upcalls();
        sharedArenas();
    }
}
