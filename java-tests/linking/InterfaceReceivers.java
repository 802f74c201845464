import static support.Check.*;

/** An interface's invokespecial takes only instances of that interface, also once the call has been linked and compiled. */
public class InterfaceReceivers {
    public static void main(String[] args) {
        Object[] receivers = {new Derived() {}, new Base() {}, "a string", null};
        for (Object receiver : receivers) {
            hot("own", () -> Derived.callOwn(receiver));
            hot("super", () -> Derived.callSuper(receiver));
            hot("Object's", () -> Derived.callObject(receiver));
            hot("invokeinterface", () -> Derived.callPrivate(receiver));
            heat(receiver instanceof Derived ? 6000 : 300);
        }
    }
}
