import static support.Check.*;

/** Every form of the stack instructions, every load and store, wide locals, and the narrowing that the VM owes. */
public class StackAndLocals {
    public static void main(String[] args) {
        long big = 1L << 40;
        hot("swap, nop, pop", () -> Slots.swap(1, "b"));
        hot("pop2", () -> Slots.pop2(1, 2, big));
        hot("dup_x1", () -> Slots.dupX1(1, 2));
        hot("dup_x2 over two", () -> Slots.dupX2(1, 2, 3));
        hot("dup_x2 over a long", () -> Slots.dupX2(big, 2));
        hot("dup2 of two", () -> Slots.dup2(1, 2));
        hot("dup2 of a double", () -> Slots.dup2(1.5));
        hot("dup2_x1 of two", () -> Slots.dup2X1(1, 2, 3));
        hot("dup2_x1 of a long", () -> Slots.dup2X1(1, big));
        hot("dup2_x2, two over two", () -> Slots.dup2X2(1, 2, 3, 4));
        hot("dup2_x2, a long over two", () -> Slots.dup2X2(1, 2, big));
        hot("dup2_x2, two over a long", () -> Slots.dup2X2(big, 2, 3));
        hot("dup2_x2, a long over a long", () -> Slots.dup2X2(big, 5L));
        hot("references moved while allocating", () -> Slots.references("a", "b"));
        hot("int locals", () -> Slots.ints(1, 2, 3, 4, 5));
        hot("float locals", () -> Slots.floats(1, 2, 3, 4, 5));
        hot("reference locals", () -> Slots.objects("a", "b", "c", "d", "e"));
        hot("long locals", () -> Slots.longs(big));
        hot("double locals", () -> Slots.doubles(0.75));
        hot("wide", () -> Slots.wide(5));
        hot("one slot, many types", () -> all(Slots.retyped(0), Slots.retyped(1)));
        hot("stores under loads", () -> Slots.storeUnderLoad(3, 4));
        hot("small constants", () -> Slots.constants());
        hot("narrowed returns", () -> Slots.narrowReturns(0x1_8182));
        hot("narrowed fields", () -> new Slots().narrowFields(0x1_8182));
        hot("narrowed elements", () -> all(Slots.narrowElements(0x1_8182), Slots.narrowElements(3)));
        heat(5000);
    }
}
