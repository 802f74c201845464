import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;

class Main {
    static final ScopedValue<String> NAME = ScopedValue.newInstance();

    static int compare(MemorySegment a, MemorySegment b) {
        System.gc();
        return a.get(JAVA_INT, 0) - b.get(JAVA_INT, 0);
    }

    void main() throws Throwable {
        Thread.startVirtualThread(() -> ScopedValue.where(NAME, "scoped").run(() -> {
            Thread.yield();
            System.out.println(NAME.get());
        })).join();

        Linker linker = Linker.nativeLinker();
        var pointer = ADDRESS.withTargetLayout(JAVA_INT);
        var comparison = FunctionDescriptor.of(JAVA_INT, pointer, pointer);
        var callback = MethodHandles.lookup().findStatic(Main.class, "compare", comparison.toMethodType());
        var qsort = FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS);
        try (Arena arena = Arena.ofShared()) {
            MemorySegment numbers = arena.allocateArray(JAVA_INT, 3, 1, 2);
            linker.downcallHandle(linker.defaultLookup().find("qsort").get(), qsort)
                    .invoke(numbers, 3L, 4L, linker.upcallStub(callback, comparison, arena));
            System.out.println(Arrays.toString(numbers.toArray(JAVA_INT)));
        }
    }
}
