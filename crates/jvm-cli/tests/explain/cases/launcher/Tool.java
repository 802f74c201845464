package acme;

public class Tool {
    public static void main(String[] args) throws Exception {
        Class.forName(args[0]);
    }
}

class Helper {
    static void main(String arg) {}
}
