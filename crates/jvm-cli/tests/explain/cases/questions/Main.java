import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;

public class Main {
    static void runPlugin() throws Exception {
        var loader = new URLClassLoader(new URL[] {new File("plugin").toURI().toURL()});
        loader.loadClass("Plugin");
    }

    public static void main(String[] args) throws Exception {
        Server.start();
        runPlugin();
        System.gc();
        try {
            Class.forName("acme.Metrics");
        } catch (ClassNotFoundException optional) {
            System.exit(0);
        }
    }
}

class Server {
    static final int PORT = Config.port();
    static void start() {}
    static Shape never() { return new Square(); }
}

class Config {
    static int port() { return 80; }
}

class Shape {}
class Square extends Shape {}
class Plugin {}
class Unused {}
