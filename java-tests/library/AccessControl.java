// modes: default int gc-stress cached
// jdk: 11
import static support.Check.*;

import java.security.*;
import java.util.Arrays;
import java.util.PropertyPermission;
import java.util.concurrent.FutureTask;

/** Access control contexts: the domains on the stack, privileged calls, and what a new thread inherits. */
@SuppressWarnings("removal")
public class AccessControl extends SecurityManager {
    static final Permission GRANTED = new RuntimePermission("exitVM");
    static final Permission REFUSED = new PropertyPermission("user.home", "write");

    static String verdicts() {
        StringBuilder verdicts = new StringBuilder();
        for (Permission permission : new Permission[] {GRANTED, REFUSED}) {
            try {
                AccessController.checkPermission(permission);
                verdicts.append("granted ");
            } catch (AccessControlException e) {
                verdicts.append("refused ");
            }
        }
        return verdicts.toString();
    }

    static <T> T within(AccessControlContext context, PrivilegedAction<T> action) {
        return AccessController.doPrivileged(action, context);
    }

    public static void main(String[] args) {
        var nothing = new AccessControlContext(new ProtectionDomain[] {new ProtectionDomain(null, new Permissions())});
        show("plain", AccessControl::verdicts);
        show("privileged", () -> within(null, AccessControl::verdicts));
        show("restricted", () -> within(nothing, AccessControl::verdicts));
        show("privileged in restricted", () -> within(nothing, () -> within(null, AccessControl::verdicts)));
        show("after an inner call", () -> within(nothing, () -> within(null, () -> "") + verdicts()));
        show("inherited", () -> {
            FutureTask<String> task = new FutureTask<>(AccessControl::verdicts);
            within(nothing, () -> new Thread(task)).start();
            return task.get();
        });
        show("checked exception", () -> AccessController.doPrivileged((PrivilegedExceptionAction<?>) () -> {
            throw new java.io.IOException("checked");
        }));
        show("stack trace", () -> within(null, () -> Arrays.toString(Arrays.copyOf(new Error().getStackTrace(), 3))));
        show("class context", () -> Arrays.toString(Arrays.copyOf(new AccessControl().getClassContext(), 1)));
    }
}
