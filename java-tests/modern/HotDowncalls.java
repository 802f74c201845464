// Foreign functions that are called often, from compiled code, with their arguments in each kind of register.
// jdks: 25
// vm-options: --enable-native-access=ALL-UNNAMED
// modes: default comp

import static java.lang.foreign.ValueLayout.*;
import static support.Check.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;

public class HotDowncalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final MethodHandle PAGE_SIZE = function("getpagesize", FunctionDescriptor.of(JAVA_INT));
    static final MethodHandle LABS = function("labs", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
    static final MethodHandle CRITICAL_ABS = function("abs", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.critical(false));
    static final MethodHandle LDEXP = function("ldexp", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_INT));
    static final MethodHandle JN = function("jn", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_INT, JAVA_DOUBLE));
    static final MethodHandle FMAF = function("fmaf", FunctionDescriptor.of(JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT));
    static final MethodHandle LRINT = function("lrint", FunctionDescriptor.of(JAVA_LONG, JAVA_DOUBLE));
    static final MethodHandle IN_REGISTERS = printer(JAVA_INT, JAVA_DOUBLE, JAVA_LONG, JAVA_INT);
    static final MethodHandle ON_THE_STACK = printer(JAVA_INT, JAVA_INT, JAVA_INT, JAVA_LONG);

    static MethodHandle function(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), descriptor, options);
    }

    static MethodHandle printer(MemoryLayout... values) {
        var descriptor = FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS).appendArgumentLayouts(values);
        return function("snprintf", descriptor, Linker.Option.firstVariadicArg(3));
    }

    public static void main(String[] args) {
        hot("integers", () -> all((int) PAGE_SIZE.invokeExact() > 0, (long) LABS.invokeExact(-1L << 40), (int) CRITICAL_ABS.invokeExact(-7)));
        hot("floats", () -> all((double) LDEXP.invokeExact(1.5, 3), (double) JN.invokeExact(0, 0.0),
                (float) FMAF.invokeExact(2f, 3f, 0.5f), (long) LRINT.invokeExact(41.75)));
        hot("variadic", () -> {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment text = arena.allocate(80);
                int length = (int) IN_REGISTERS.invokeExact(text, 40L, arena.allocateFrom("%d %.2f %ld %d"), 1, 2.5, 3L << 40, 4);
                length += (int) ON_THE_STACK.invokeExact(text.asSlice(length), 40L, arena.allocateFrom(" %d %d %d %ld"), 5, 6, 7, 8L << 40);
                return all(length, text.getString(0));
            }
        });
        heat(3000);
    }
}
