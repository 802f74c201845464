// JDK 17's CLinker: calls in both directions that pass registers, the stack, structs and lists of variable arguments.
// jdks: 17
// javac-options: --add-modules=jdk.incubator.foreign
// vm-options: --add-modules=jdk.incubator.foreign --enable-native-access=ALL-UNNAMED
// gc-stress-interval: 5000
import static java.lang.invoke.MethodType.methodType;
import static jdk.incubator.foreign.CLinker.*;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import jdk.incubator.foreign.*;

public class IncubatingLinker {
    static {
        System.loadLibrary("IncubatingLinker");
    }

    static final CLinker LINKER = CLinker.getInstance();
    static final MemoryLayout PAIR = MemoryLayout.structLayout(C_LONG, C_DOUBLE);
    static final MemoryLayout TRIPLE = MemoryLayout.structLayout(C_LONG, C_LONG, C_LONG);
    static final FunctionDescriptor MANY = FunctionDescriptor.of(C_LONG, C_LONG, C_LONG, C_LONG, C_LONG, C_LONG, C_LONG, C_LONG, C_DOUBLE, C_INT);
    static final MethodType MANY_TYPE = MethodType.fromMethodDescriptorString("(JJJJJJJDI)J", null);
    static final MethodHandle ANSWER = down("answer", methodType(int.class), FunctionDescriptor.of(C_INT));
    static final MethodHandle MIXED = down("mixed", MethodType.fromMethodDescriptorString("(BDSFJ)D", null),
            FunctionDescriptor.of(C_DOUBLE, C_CHAR, C_DOUBLE, C_SHORT, C_FLOAT, C_LONG));
    static final MethodHandle ABS = LINKER.downcallHandle(systemLookup().lookup("abs").get(), methodType(int.class, int.class),
            FunctionDescriptor.of(C_INT, C_INT).withAttribute(FunctionDescriptor.TRIVIAL_ATTRIBUTE_NAME, true));

    static MethodHandle down(String name, MethodType type, FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(SymbolLookup.loaderLookup().lookup(name).get(), type, descriptor);
    }

    /** Has the C function call_NAME call the method NAME. */
    static void callBack(String name, MethodType type, FunctionDescriptor descriptor) throws Throwable {
        try (ResourceScope scope = ResourceScope.newSharedScope()) {
            MemoryAddress stub = LINKER.upcallStub(MethodHandles.lookup().findStatic(IncubatingLinker.class, name, type), descriptor, scope);
            Class<?> result = type.returnType() == MemorySegment.class ? double.class : type.returnType();
            FunctionDescriptor caller = result == void.class ? FunctionDescriptor.ofVoid(C_POINTER)
                    : FunctionDescriptor.of(result == long.class ? C_LONG : C_DOUBLE, C_POINTER);
            System.out.println(name + ": " + down("call_" + name, methodType(result, MemoryAddress.class), caller).invoke(stub));
        }
    }

    static double plain(int a, float b, long c) {
        System.gc();
        return a + 10 * b + 100 * c;
    }

    static long many(long a, long b, long c, long d, long e, long f, long g, double h, int i) {
        System.gc();
        return Long.parseLong("" + a + b + c + d + e + f + g + (int) (h * 10) + i);
    }

    static MemorySegment pair(MemorySegment pair) {
        return pair(MemoryAccess.getLongAtOffset(pair, 0) * 100, MemoryAccess.getDoubleAtOffset(pair, 8) * 3);
    }

    static MemorySegment pair(long whole, double part) {
        MemorySegment pair = MemorySegment.allocateNative(PAIR, ResourceScope.globalScope());
        MemoryAccess.setLongAtOffset(pair, 0, whole);
        MemoryAccess.setDoubleAtOffset(pair, 8, part);
        return pair;
    }

    static double with_list(int pairs, VaList list) {
        double sum = 0;
        for (int i = 0; i < pairs; i++) {
            sum = 100 * sum + list.vargAsInt(C_INT) + list.vargAsDouble(C_DOUBLE);
        }
        return sum;
    }

    static void in_thread() {
        System.out.println("in " + Thread.currentThread().getName());
    }

    public static void main(String[] arguments) throws Throwable {
        double sum = 0;
        for (int i = 0; i < 20_000; i++) {
            sum += (int) ANSWER.invokeExact() + (int) ABS.invokeExact(-i) + (double) MIXED.invokeExact((byte) -1, 0.5, (short) i, 0.25f, 3L);
        }
        System.out.println("hot: " + sum);
        System.out.println("many: " + down("many", MANY_TYPE, MANY).invoke(1, 2, 3, 4, 5, 6, 7, 8.5, -9));
        try (ResourceScope scope = ResourceScope.newConfinedScope()) {
            SegmentAllocator allocator = SegmentAllocator.ofScope(scope);
            MethodType ofStruct = methodType(MemorySegment.class, MemorySegment.class);
            MemorySegment half = (MemorySegment) down("halve", ofStruct, FunctionDescriptor.of(PAIR, PAIR)).invoke(allocator, pair(14, 3));
            System.out.println("halve: " + MemoryAccess.getLongAtOffset(half, 0) + " " + MemoryAccess.getDoubleAtOffset(half, 8));
            MemorySegment rotated = (MemorySegment) down("rotate", ofStruct, FunctionDescriptor.of(TRIPLE, TRIPLE))
                    .invoke(allocator, allocator.allocateArray(C_LONG, new long[] {1, 2, 3}));
            System.out.println("rotate: " + java.util.Arrays.toString(rotated.toLongArray()));
            System.out.println("variadic: " + down("sum_variadic", methodType(double.class, int.class, int.class, double.class),
                    FunctionDescriptor.of(C_DOUBLE, C_INT, asVarArg(C_INT), asVarArg(C_DOUBLE))).invoke(1, 7, 1.5));
            VaList list = VaList.make(builder -> {
                for (int i = 1; i <= 5; i++) {
                    builder.vargFromInt(C_INT, i).vargFromDouble(C_DOUBLE, i / 4.0);
                }
            }, scope);
            System.out.println("list: " + down("sum_list", methodType(double.class, int.class, VaList.class),
                    FunctionDescriptor.of(C_DOUBLE, C_INT, C_VA_LIST)).invoke(5, list));
            callBack("pair", ofStruct, FunctionDescriptor.of(PAIR, PAIR));
        }
        callBack("plain", methodType(double.class, int.class, float.class, long.class), FunctionDescriptor.of(C_DOUBLE, C_INT, C_FLOAT, C_LONG));
        callBack("many", MANY_TYPE, MANY);
        callBack("with_list", methodType(double.class, int.class, VaList.class), FunctionDescriptor.of(C_DOUBLE, C_INT, C_VA_LIST));
        callBack("in_thread", methodType(void.class), FunctionDescriptor.ofVoid());
    }
}
