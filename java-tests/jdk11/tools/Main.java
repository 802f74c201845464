public class Main {
    public static void main(String[] arguments) throws Exception {
        System.out.println("java.sql reads java.xml: " + java.sql.Date.class.getModule().canRead(org.w3c.dom.Node.class.getModule()));
        String pid = String.valueOf(ProcessHandle.current().pid());
        show("-XX:G1ReservePercent=15", "jinfo", "-flag", "G1ReservePercent", pid);
        show("at Main.main(Main.java", "jcmd", pid, "Thread.print");
    }

    static void show(String wanted, String... command) throws Exception {
        String tool = command[0];
        command[0] = System.getProperty("java.home") + "/bin/" + tool;
        String output = new String(new ProcessBuilder(command).start().getInputStream().readAllBytes());
        System.out.println(tool + ": " + output.contains(wanted));
    }
}
