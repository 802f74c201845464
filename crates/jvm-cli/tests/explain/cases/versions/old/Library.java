class Tools {
    static int count;
    static int limit;
    static int size() { return 0; }
    static void reset() {}
    static void open() {}
    static void gone() {}
}

class Shape {}
class Reader { void read() {} }
class Base {}
class Frame { void draw() {} }
class Parent {}
interface Store { void save(); }
class Tape implements Store { public void save() {} }
interface Left { default void turn() {} }
interface Right {}
class Animal {}
class Dog extends Animal {}
class Hen {}
class Egg extends Hen {}
interface Task { default void cancel() {} }
