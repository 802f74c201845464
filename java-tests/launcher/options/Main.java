public class Main {
    public static void main(String[] args) throws Exception {
        for (String key : args) {
            System.out.println(key + " = " + System.getProperty(key));
        }
        System.out.println("assertions " + Main.class.desiredAssertionStatus() + ", small heap "
                + (Runtime.getRuntime().maxMemory() <= 40 << 20) + ", input " + new String(System.in.readAllBytes()));
    }
}
