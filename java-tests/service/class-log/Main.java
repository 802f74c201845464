import java.lang.management.ClassLoadingMXBean;
import java.lang.management.ManagementFactory;

public class Main {
    static class Before {}

    static class During {}

    static class After {}

    public static void main(String[] args) {
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        new Before();
        classes.setVerbose(true);
        boolean wasOn = classes.isVerbose();
        new During();
        classes.setVerbose(false);
        new After();
        System.out.println("verbose " + wasOn + ", then " + classes.isVerbose());
    }
}
