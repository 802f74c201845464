package util;

public record Greeting(String to) {
    public static Greeting of(String to) {
        return new Greeting(to);
    }
}
