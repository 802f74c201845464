package p;

public class Main {
    static {
        System.out.println("Main has run");
    }

    static Shape shape() {
        return new Circle();
    }

    static java.util.Date date() {
        return new java.sql.Date(0);
    }

    static class Nested {}
}
