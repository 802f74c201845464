import java.util.List;

public class Hello {
    record Greeting(List<String> words) {}

    public static void main(String[] args) {
        System.out.println(new Greeting(List.of(args)) + " from " + Hello.class.getClassLoader().getClass().getSimpleName());
        System.exit(7);
    }
}
