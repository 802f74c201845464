import java.util.Arrays;

public class Main {
    public static void main(String[] args) throws Exception {
        String[] path = System.getProperty("java.class.path").split(":", -1);
        if (args.length > 0) {
            Arrays.sort(path); // A wildcard expands in no particular order.
        }
        System.out.println(Arrays.toString(path) + " " + Main.class.getProtectionDomain().getCodeSource().getLocation());
    }
}
