import static support.Check.*;

/** jsr, jsr_w and ret, as compilers wrote them before class file version 51. */
public class Subroutines {
    public static void main(String[] args) {
        hot("called twice", () -> Old.twice(5));
        hot("jsr_w and wide ret", () -> Old.wide(5));
        hot("nested", () -> Old.nested(1));
        hot("return past the caller", () -> Old.skipLevel(1));
        hot("left by a jump", () -> all(Old.abandoned(0), Old.abandoned(3)));
        hot("over a stack", () -> Old.overStack(6));
        hot("a local of either type", () -> all(Old.polymorphic(0), Old.polymorphic(1)));
        heat(5000);
        hot("finally", () -> all(Old.tryFinally(2), Old.tryFinally(0)));
        hot("handler inside", () -> all(Old.handlerInside(2), Old.handlerInside(0)));
        heat(3000);
        show("loop inside", () -> Old.loopInside(300_000));
    }
}
