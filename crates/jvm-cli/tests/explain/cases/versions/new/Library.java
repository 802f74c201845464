class Tools {
    static final int limit = Integer.getInteger("limit", 1);
    static long size() { return 0; }
    void reset() {}
    private static void open() {}
}

abstract class Shape {}
interface Reader { void read(); }
final class Base {}
class Frame { final void draw() {} }
interface Store { void save(); }
class Tape { public void save() {} }
interface Left { default void turn() {} }
interface Right { default void turn() {} }
class Animal {}
class Dog {}
class Egg {}
class Hen extends Egg {}
interface Task { void cancel(); }
