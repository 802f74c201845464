public class Main {
    public static void main(String[] args) {
        for (String name : new String[] {"OnBootPath", "Late"}) {
            try {
                ClassLoader loader = Class.forName(name).getClassLoader();
                System.out.println(name + " from " + (loader == null ? "boot" : loader.getName()));
            } catch (ClassNotFoundException e) {
                System.out.println(name + " absent");
            }
        }
    }
}
