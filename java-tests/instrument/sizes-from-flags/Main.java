import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.instrument.Instrumentation;
import java.lang.management.ManagementFactory;

public class Main {
    static Instrumentation instrumentation;
    static class Two { int a, b; }
    static class Node { Object key, value; long stamp; }

    public static void premain(String options, Instrumentation given) { instrumentation = given; }

    static boolean isOn(String flag) {
        try {
            return ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).getVMOption(flag).getValue().equals("true");
        } catch (IllegalArgumentException absent) { return false; }
    }

    static void check(String what, Object object, long estimate) {
        long rounded = (estimate + 7) & -8, real = instrumentation.getObjectSize(object);
        System.out.println(what + (rounded == real ? ": estimate is right" : ": estimated " + rounded + ", really " + real));
    }

    public static void main(String[] args) {
        int header = isOn("UseCompactObjectHeaders") ? 8 : isOn("UseCompressedClassPointers") ? 12 : 16;
        int reference = isOn("UseCompressedOops") ? 4 : 8;
        check("Object", new Object(), header);
        check("two ints", new Two(), header + 8);
        check("node", new Node(), header + 8 + 2 * reference);
    }
}
