// Reflection cannot call a var handle's access modes, and the VM says how it locks.
// jdks: 25
// modes: default
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.management.ManagementFactory;
import java.lang.reflect.InvocationTargetException;

public class ReflectedAccessModes {
    public static void main(String[] arguments) throws Exception {
        VarHandle handle = MethodHandles.arrayElementVarHandle(int[].class);
        for (VarHandle.AccessMode mode : VarHandle.AccessMode.values()) {
            try {
                VarHandle.class.getMethod(mode.methodName(), Object[].class).invoke(handle, (Object) new Object[0]);
            } catch (InvocationTargetException e) {
                System.out.println(mode + ": " + e.getCause());
            }
        }
        System.out.println(ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).getVMOption("LockingMode").getValue());
    }
}
