import static support.Check.*;

import java.io.*;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.RecordComponent;
import java.util.List;
import support.Classes;

/** Records, sealed classes and serialisation. */
public class Records {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Unit { String value(); }

    sealed interface Shape extends Serializable permits Circle, Group {}

    record Circle(@Unit("m") double radius, int id) implements Shape {
        Circle {
            if (radius < 0) throw new IllegalArgumentException("radius " + radius);
        }
    }

    record Group(List<? extends Shape> parts) implements Shape {}

    public sealed static class Closed permits Permitted {}
    public static final class Permitted extends Closed {}

    static class NotSerialisable {
        int constructed = 1;
    }

    /** Its serial version is computed from its members, static initialiser included. */
    static class Node extends NotSerialisable implements Serializable {
        static int made = 1;
        transient int lost = 3;
        final Shape shape;
        Node next = this;

        Node(Shape shape) {
            this.shape = shape;
            constructed = 2;
        }
    }

    public static void main(String[] args) throws Exception {
        for (Class<?> type : new Class<?>[] {Circle.class, Group.class}) {
            for (RecordComponent c : type.getRecordComponents()) {
                show(c.getName(), () -> all(c.getType(), c.getGenericType(), c.getAccessor(), c.getAnnotations(), c.getDeclaringRecord()));
            }
        }
        show("kinds", () -> all(Circle.class.isRecord(), Record.class.isRecord(), Node.class.getRecordComponents(),
                Shape.class.isSealed(), Shape.class.getPermittedSubclasses(), Node.class.getPermittedSubclasses()));
        show("compact constructor", () -> new Circle(-1, 0));
        kind("fields are trusted", () -> {
            var id = Circle.class.getDeclaredField("id");
            id.setAccessible(true);
            id.set(new Circle(1, 1), 2);
            return null;
        });
        kind("subclass that is not permitted", () -> new Classes("other").copy("Records$Permitted"));

        Circle circle = new Circle(1.5, 7);
        Shape group = new Group(List.of(circle, new Circle(Double.NaN, 8)));
        show("toString", () -> group);
        hot("equals and hashCode", () -> all(circle.equals(new Circle(1.5, 7)), circle.equals(group), group.hashCode(),
                new Circle(0.0, 1).equals(new Circle(-0.0, 1)), group instanceof Group g && g.parts().size() == 2));
        heat(3000);

        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(new Node(group));
        }
        Node node = (Node) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        show("round trip", () -> all(bytes.size(), ObjectStreamClass.lookup(Node.class).getSerialVersionUID(),
                node.shape.equals(group), node.next == node, node.lost, node.constructed));
    }
}
