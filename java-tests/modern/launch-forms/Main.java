import module java.base;
import util.Greeting;

void main() {
    IO.println(List.of(Greeting.of("source files")));
}
