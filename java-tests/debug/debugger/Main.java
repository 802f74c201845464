public class Main {
    public static void main(String[] launcher) throws Exception {
        Session.run(launcher);
        HotSession.run(launcher);
        ThreadSession.run(launcher, "platform");
        if (Runtime.version().feature() >= 21) {
            ThreadSession.run(launcher, "virtual");
        }
    }
}
