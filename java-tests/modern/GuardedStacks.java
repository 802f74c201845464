// C code that overflows a virtual thread's stack meets a page that faults, and not the stack of another.
// jdks: 21 25
// modes: default
// vm-options: --enable-native-access=ALL-UNNAMED

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Executors;

public class GuardedStacks {
    static native long stackAddress();

    /** Whether the mapping with this address is no larger than one stack, and has a guard right below it. */
    static boolean isGuarded(long address) throws Exception {
        List<String> mappings = Files.readAllLines(Path.of("/proc/self/maps"));
        for (int i = 1; i < mappings.size(); i++) {
            String[] below = mappings.get(i - 1).split("[- ]", 3), own = mappings.get(i).split("[- ]", 3);
            long start = Long.parseUnsignedLong(own[0], 16), end = Long.parseUnsignedLong(own[1], 16);
            if (start <= address && address < end) {
                return address - start < 3 << 20 && below[1].equals(own[0]) && below[2].startsWith("---");
            }
        }
        return false;
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("GuardedStacks");
        long[] addresses = new long[40];
        try (var pool = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < addresses.length; i += 2) {
                int index = i;
                pool.execute(() -> {
                    addresses[index] = stackAddress();
                    for (int yields = 0; yields < 100; yields++) {
                        Thread.yield();
                    }
                    addresses[index + 1] = stackAddress();
                });
            }
        }
        int guarded = 0;
        for (long address : addresses) {
            guarded += isGuarded(address) ? 1 : 0;
        }
        System.out.println(guarded + " of " + addresses.length);
    }
}
