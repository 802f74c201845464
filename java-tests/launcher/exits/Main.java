public class Main {
    public static void main(String[] args) throws Exception {
        Runtime runtime = Runtime.getRuntime();
        runtime.addShutdownHook(new Thread(() -> {
            System.out.println("hook");
            if (args[0].equals("halt-in-hook")) runtime.halt(9);
        }));
        switch (args[0]) {
            case "exit" -> {
                try {
                    System.exit(Integer.parseInt(args[1]));
                } finally {
                    System.out.println("finally must not run");
                }
            }
            case "halt" -> runtime.halt(4);
            case "throw" -> {
                Thread main = Thread.currentThread();
                new Thread(() -> {
                    while (main.isAlive()) Thread.yield();
                    System.out.println("outlived main");
                }).start();
                throw new IllegalStateException("茶", new Error("cause"));
            }
            case "handler" -> {
                Thread.setDefaultUncaughtExceptionHandler((thread, e) -> System.out.println(thread.getName() + ": " + e));
                throw new Exception("handled");
            }
            case "exit-from-thread" -> {
                new Thread(() -> System.exit(5)).start();
                while (true) {}
            }
            case "signal" -> {
                new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
                Thread.sleep(Long.MAX_VALUE);
            }
            default -> System.out.print("unfinished line, ");
        }
    }
}
