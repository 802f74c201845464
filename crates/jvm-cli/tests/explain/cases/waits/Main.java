import java.util.concurrent.Semaphore;

public class Main {
    static final Object LOCK = new Object();
    static final Semaphore HOLDS_LOCK = new Semaphore(0), IN_LOCKED = new Semaphore(0), IN_SLOW = new Semaphore(0);

    static Thread start(String name, Runnable action) {
        Thread thread = new Thread(action, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        start("locker", () -> {
            synchronized (LOCK) {
                HOLDS_LOCK.release();
                IN_LOCKED.acquireUninterruptibly();
                new Locked();
            }
        });
        HOLDS_LOCK.acquire();
        start("loader", () -> new Locked());
        start("parent", () -> new Joined());
        start("slow", () -> new Slow());
        IN_SLOW.acquire();
        start("request", () -> new Slow());
        System.in.read();
    }

    static void touchJoined() { new Joined(); }
}

class Locked {
    static {
        Main.IN_LOCKED.release();
        synchronized (Main.LOCK) {
            System.out.println("unreachable");
        }
    }
}

class Joined {
    static {
        try {
            Main.start("child", Main::touchJoined).join();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }
}

class Slow {
    static {
        Main.IN_SLOW.release();
        new Semaphore(0).acquireUninterruptibly();
    }
}
