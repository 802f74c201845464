import java.io.File;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Says on which VM and JDK it runs. */
public class Main {
    public static void main(String[] args) throws Exception {
        String home = System.getProperty("java.home");
        boolean mapsOnlyOwnFiles = Files.readAllLines(Paths.get("/proc/self/maps")).stream()
                .filter(line -> line.matches(".*/(libjvm\\.so|libjava\\.so|modules|rt\\.jar)"))
                .allMatch(line -> line.contains(home));
        System.out.println(args[0] + ": " + System.getProperty("java.vm.vendor") + ", " + home.replace("/jre", "")
                + (mapsOnlyOwnFiles ? "" : ", with another JDK's files"));
        if (args[0].equals("parent")) {
            String java = new File(home, "bin/java").getPath();
            new ProcessBuilder(java, "-server", "-cp", "out", "Main", "child").inheritIO().start().waitFor();
        }
    }
}
