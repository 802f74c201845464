import engine.Engine;
import java.util.Optional;

final class Tools {
    static boolean present(String name) {
        try {
            load(name);
            return true;
        } catch (ClassNotFoundException | LinkageError e) {
            return false;
        }
    }

    static Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name, false, Thread.currentThread().getContextClassLoader());
    }

    static Optional<Class<?>> find(String name) {
        try {
            return Optional.of(Class.forName(name));
        } catch (Exception e) {
            return Optional.empty();
        }
    }

    static void start() { Engine.start(); }
}

class Flag {
    static final boolean HAS = Tools.present("opt.Probe");
    public static void main(String[] args) { if (HAS) Tools.start(); }
}

class HopefulFlag {
    private static boolean has = true;
    static { try { Class.forName("opt.Probe"); } catch (ClassNotFoundException e) { has = false; } }
    static boolean isAvailable() { return has; }
    public static void main(String[] args) { if (!isAvailable()) return; Tools.start(); }
}

class InstanceFlag {
    final boolean has = Tools.present("opt.Probe");
    public static void main(String[] args) { if (new InstanceFlag().has) Tools.start(); }
}

class NullClass {
    static final Class<?> PROBE;
    static {
        Class<?> found = null;
        try { found = Tools.load("opt.Probe"); } catch (ClassNotFoundException e) {}
        PROBE = found;
    }
    public static void main(String[] args) { if (PROBE != null) Tools.start(); }
}

class Cause {
    static final Throwable UNAVAILABLE;
    static {
        Throwable cause = null;
        try { opt.Probe.class.getName(); } catch (Throwable t) { cause = t; }
        UNAVAILABLE = cause;
    }
    public static void main(String[] args) { if (UNAVAILABLE == null) Tools.start(); }
}

class Maybe {
    public static void main(String[] args) { if (Tools.find("opt.Probe").isPresent()) Tools.start(); }
}

class Resource {
    public static void main(String[] args) { if (ClassLoader.getSystemResource("opt/Probe.class") != null) Tools.start(); }
}

class SameTry {
    public static void main(String[] args) {
        try { Class.forName("opt.Probe"); Tools.start(); } catch (ClassNotFoundException e) {}
    }
}

class NewerMethod {
    public static void main(String[] args) {
        try { String.class.getMethod("someDay"); Tools.start(); } catch (NoSuchMethodException e) {}
    }
}

class CaughtFarAbove {
    public static void main(String[] args) { try { Tools.start(); } catch (NoClassDefFoundError e) {} }
}

class CaughtBroadly {
    public static void main(String[] args) { try { Tools.start(); } catch (Throwable e) {} }
}

class Fallback {
    public static void main(String[] args) { if (!Tools.present("java.util.List")) Tools.start(); }
}

class Property {
    public static void main(String[] args) { if (Boolean.getBoolean("engine")) Tools.start(); }
}

class ProbeTolerated {
    static void driver() throws Exception { Class.forName("opt.Probe"); }
    public static void main(String[] args) { try { driver(); } catch (Exception e) {} }
}

class WrongFlag {
    static final boolean HAS = Tools.present("java.util.List");
    public static void main(String[] args) { if (HAS) Tools.start(); }
}

class AfterTheGuard {
    public static void main(String[] args) { if (Flag.HAS) opt.Probe.use(); opt.Probe.use(); }
}

class OtherBranch {
    public static void main(String[] args) { if (Flag.HAS) return; Tools.start(); }
}

class WrongCatch {
    public static void main(String[] args) { try { Tools.start(); } catch (Exception e) {} }
}

class Exits {
    public static void main(String[] args) { try { Tools.start(); } catch (Throwable e) { System.exit(1); } }
}

class Verified {
    public static void main(String[] args) {}
    static void never() { try { main(null); } catch (opt.Fault e) {} }
}

class ByName {
    public static void main(String[] args) throws Exception { Class.forName("opt.Probe"); }
}

class Reflected {
    public static void run() { Tools.start(); }
    public static void main(String[] args) throws Exception { Class.forName("Reflected").getMethod("run").invoke(null); }
}

class NoDriver {
    public static void main(String[] args) throws Exception { java.sql.DriverManager.getConnection("jdbc:none:"); }
}
