import java.io.File;
import java.io.StringReader;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;

public class Main {
    static Object session;

    static void resources() {
        try (var reader = new StringReader("")) {
            new Report();
        }
    }

    static void deploy(String name) throws Exception {
        URL[] urls = {new File("webapp").toURI().toURL()};
        try (var loader = new URLClassLoader(name, urls, Main.class.getClassLoader())) {
            session = loader.loadClass("Tokens").getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "resources" -> resources();
            case "slow-finally" -> {
                try {
                    new Report();
                } finally {
                    Thread.sleep(1200);
                }
            }
            case "caught" -> {
                try {
                    resources();
                } catch (LinkageError error) {
                    System.out.println("no report");
                }
            }
            default -> {
                deploy("first");
                if (args[0].equals("release")) {
                    session = null;
                    while (Files.readString(Path.of("/proc/self/maps")).contains("libtokens")) System.gc();
                }
                deploy("second");
            }
        }
    }
}
