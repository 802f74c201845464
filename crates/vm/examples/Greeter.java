/** The Java half of the embedding example. */
public class Greeter {
    private final String greeting;

    public Greeter(String greeting) {
        this.greeting = greeting;
    }

    /** Written in Rust. */
    static native String shout(String text);

    public String greet(String name) {
        return greeting + ", " + shout(name) + "!";
    }
}
