/** Runs each phase until it is compiled, and then until the debugger moves it on. */
public class Worker {
    static final class Point {
        int x, y;

        Point(int x, int y) {
            this.x = x;
            this.y = y;
        }
    }

    static final int WARM = 60_000;
    static final RuntimeException REFUSAL = new IllegalStateException();
    static volatile boolean isDone;
    static int counter, calls;

    static void warm() {}

    static int norm(Point point) {
        return point.x * point.x + point.y * point.y;
    }

    /** Never inlined, so its callers' frames are still compiled when it stops. */
    static int rest(int i) {
        try {
            return i < WARM ? 0 : (int) Worker.class.getDeclaredMethod("stop").invoke(null);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int stop() {
        return 0;
    }

    static int measure(int i, double scale) {
        String unused = "still visible";
        long wide = 1L << 40;
        Point point = new Point(3, 4);
        Point alias = point;
        int extra = i % 1000 == 0 ? rest(i) : 0;
        return (int) (norm(alias) * scale) + extra;
    }

    static int locked(Object lock, int i) {
        synchronized (lock) {
            calls++;
            return i % 1000 == 0 ? rest(i) + 1 : 1;
        }
    }

    static int refuse(int i) {
        try {
            if (i % 2 == 0) {
                throw REFUSAL;
            }
            return 1;
        } catch (IllegalStateException e) {
            return 0;
        }
    }

    static void spin() {
        long marker = 7;
        for (int i = 0; !isDone; i++) {
            counter += refuse(i);
            if (i == WARM) {
                new Thread(Worker::warm).start();
            }
        }
        System.out.println("marker " + marker);
    }

    public static void main(String[] args) {
        int last = 0;
        for (int i = 0; i <= WARM; i++) {
            last = measure(i, 1.0);
        }
        System.out.println("measured " + last);
        Object lock = new Object();
        for (int i = 0; i <= WARM; i++) {
            last = locked(lock, i);
        }
        System.out.println("returned " + last + " after " + (calls - WARM) + " calls, locked " + Thread.holdsLock(lock));
        spin();
    }
}
