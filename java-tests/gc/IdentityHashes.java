import java.util.HashSet;
import java.util.Set;

/** Identity hashes have 31 bits, and having one changes nothing else about an object. */
public class IdentityHashes {
    interface Shape {}

    static class Circle implements Shape {
        int sides() {
            return 0;
        }
    }

    static final class Square extends Circle {
        @Override
        int sides() {
            return 4;
        }
    }

    public static void main(String[] args) {
        Object[] objects = new Object[100_000];
        int[] hashes = new int[objects.length];
        Set<Integer> distinct = new HashSet<>();
        int bits = 0;
        for (int i = 0; i < objects.length; i++) {
            objects[i] = i % 3 == 0 ? new Square() : i % 3 == 1 ? new Circle() : new int[1];
            synchronized (objects[i]) {
                hashes[i] = objects[i].hashCode();
            }
            distinct.add(hashes[i]);
            bits |= hashes[i];
        }
        System.out.println(Integer.toHexString(bits) + ", few clashes: " + (objects.length - distinct.size() < 25));
        for (int round = 0; round < 3; round++) {
            System.gc();
            int same = 0, shapes = 0, sides = 0, arrays = 0;
            for (int i = 0; i < objects.length; i++) {
                Object object = objects[i];
                same += System.identityHashCode(object) == hashes[i] ? 1 : 0;
                shapes += object instanceof Shape ? 1 : 0;
                sides += object instanceof Circle ? ((Circle) object).sides() : 0;
                arrays += object.getClass() == int[].class ? 1 : 0;
            }
            System.out.println(same + " " + shapes + " " + sides + " " + arrays);
        }
    }
}
