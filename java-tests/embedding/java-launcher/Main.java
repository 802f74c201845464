import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

public class Main {
    public static void main(String[] args) throws Exception {
        if (args[0].equals("throw")) throw new IllegalStateException(System.getProperty("sun.java.command"));
        if (args[0].equals("fork")) {
            String java = System.getProperty("java.home") + "/bin/java";
            System.exit(new ProcessBuilder(java, "-cp", "out", "Main", "child").inheritIO().start().waitFor());
        }
        List<String> vms = Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.endsWith("/libjvm.so"))
                .map(line -> line.substring(line.indexOf('/')))
                .distinct()
                .toList();
        System.out.println(List.of(args) + " on the expected VM alone: " + vms.equals(List.of(System.getenv("EXPECTED"))));
    }
}
