/** Sends itself SIGQUIT while one thread is blocked, and waits until the dump has reached its own output file. */
public class Main {
    public static void main(String[] args) throws Exception {
        Object lock = new Object();
        Thread blocked = new Thread(() -> enter(lock), "blocked");
        synchronized (lock) {
            blocked.start();
            while (blocked.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
            new ProcessBuilder("sh", "-c", "kill -QUIT " + ProcessHandle.current().pid()).start().waitFor();
            while (!java.nio.file.Files.readString(java.nio.file.Path.of(args[0])).contains("Main.enter")) {
                Thread.sleep(1);
            }
        }
    }

    /** It is one line, as HotSpot's interpreter shows a blocked thread at the instruction after the entry. */
    static void enter(Object lock) {
        synchronized (lock) { lock.notify(); }
    }
}
