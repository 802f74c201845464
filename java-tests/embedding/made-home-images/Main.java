public class Main {
    public static void main(String[] args) {
        System.out.println(args[0] + ": " + System.getProperty("java.vm.vendor") + ", " + System.getProperty("java.home"));
    }
}
