// javac-options: -XDignore.symbol.file
// jdk: 11
import static support.Check.*;

import java.util.concurrent.*;
import sun.misc.Signal;
import sun.misc.SignalHandler;

/** Signal handlers written in Java. */
public class Signals {
    public static void main(String[] args) throws Exception {
        for (String name : "HUP INT TERM USR2 PIPE CHLD WINCH CONT SYS NONE".split(" ")) {
            show(name, () -> new Signal(name).getNumber());
        }
        BlockingQueue<String> heard = new LinkedBlockingQueue<>();
        SignalHandler handler = signal -> heard.add(signal + " on " + Thread.currentThread().getName());
        Signal winch = new Signal("WINCH");
        show("raise without a handler", () -> {
            Signal.raise(winch);
            return "raised";
        });
        show("first handler", () -> Signal.handle(winch, handler) == SignalHandler.SIG_DFL);
        for (int i = 0; i < 3; i++) {
            Signal.raise(winch);
            System.out.println(heard.take());
        }
        new ProcessBuilder("sh", "-c", "kill -WINCH " + ProcessHandle.current().pid()).start().waitFor();
        System.out.println(heard.take());
        show("replaced", () -> Signal.handle(winch, SignalHandler.SIG_IGN) == handler);
        show("ignored", () -> Signal.handle(winch, SignalHandler.SIG_DFL) == SignalHandler.SIG_IGN);
        for (String name : "QUIT SEGV KILL".split(" ")) {
            show("handle " + name, () -> Signal.handle(new Signal(name), handler));
        }
    }
}
