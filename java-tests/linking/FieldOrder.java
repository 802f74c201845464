// With the same room before the first field, every class has HotSpot's offsets, and a class that looks like one of the
// JDK's has that one's.
// javac-options: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED --add-exports=java.base/jdk.internal.vm.annotation=ALL-UNNAMED
// vm-options: --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED -XX:-RestrictContended -XX:ContendedPaddingWidth=64
// modes: default cached
import static support.ClassBytes.*;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.util.Random;
import jdk.internal.misc.Unsafe;
import jdk.internal.vm.annotation.Contended;
import support.ClassBytes;
import support.Classes;

public class FieldOrder {
    static final Unsafe UNSAFE = Unsafe.getUnsafe();

    /** The fields of these end at offset 16 after a header of 8 bytes, and of 12. */
    public static class After8 { long filler; }
    public static class After12 { int filler; }

    static class Flag { boolean first; }
    static class Accessible { boolean override; Object accessCheckCache; }
    static class Lookup { Object lookupClass, prevLookupClass; int allowedModes; }
    static class Loader { long vm; Object parent, name, unnamedModule, nameAndId; boolean flag; }
    static class Mirror { long vm, array; int classRedefinedCount, size, statics; Object cachedConstructor, name, module; }

    static class Padded { @Contended long alone; int plain; @Contended("pair") byte a; @Contended("pair") Object b; }
    static class AfterPadded extends Padded { byte next; }
    @Contended static class Whole { byte small; long large; }
    static class AfterWhole extends Whole { int next; }

    static long offset(Class<?> type, String name) {
        return UNSAFE.objectFieldOffset(type, name);
    }

    static void compare(Class<?> lookalike, String own, Class<?> real, String name) {
        System.out.println(real.getSimpleName() + "." + name + ": " + (offset(lookalike, own) == offset(real, name)));
    }

    static void randomHierarchies() throws Exception {
        String root = (offset(Flag.class, "first") == 8 ? After8.class : After12.class).getName();
        String[] types = {"Z", "B", "S", "C", "I", "F", "J", "D", "Ljava/lang/Object;", "[I"};
        Random random = new Random(1);
        for (int round = 0; round < 200; round++) {
            Classes loader = new Classes("layouts");
            StringBuilder line = new StringBuilder();
            for (int depth = 0; depth < 4; depth++) {
                ClassBytes file = new ClassBytes(52, PUBLIC, "C" + depth, depth == 0 ? root : "C" + (depth - 1));
                for (int field = random.nextInt(6); field > 0; field--) {
                    String type = types[random.nextInt(types.length)];
                    file.field("f" + field, type);
                }
                for (Field field : loader.define(file.bytes()).getDeclaredFields()) {
                    line.append(field.getType().getSimpleName()).append('@').append(UNSAFE.objectFieldOffset(field)).append(' ');
                }
                line.append("| ");
            }
            System.out.println(line);
        }
    }

    static void lines(Class<?> from, String first, Class<?> to, String second) {
        System.out.println(first + " to " + second + ": " + (offset(to, second) - offset(from, first)) / 64 + " lines");
    }

    public static void main(String[] args) throws Exception {
        randomHierarchies();
        compare(Flag.class, "first", AccessibleObject.class, "override");
        compare(Accessible.class, "override", AccessibleObject.class, "override");
        compare(Accessible.class, "accessCheckCache", AccessibleObject.class, "accessCheckCache");
        compare(Lookup.class, "allowedModes", MethodHandles.Lookup.class, "allowedModes");
        compare(Lookup.class, "lookupClass", MethodHandles.Lookup.class, "lookupClass");
        compare(Loader.class, "parent", ClassLoader.class, "parent");
        compare(Loader.class, "nameAndId", ClassLoader.class, "nameAndId");
        // Later releases give it more primitive fields.
        if (Runtime.version().feature() < 25) {
            compare(Mirror.class, "module", Class.class, "module");
        }
        lines(Padded.class, "plain", Padded.class, "alone");
        lines(Padded.class, "alone", Padded.class, "a");
        lines(Padded.class, "a", Padded.class, "b");
        lines(Padded.class, "b", AfterPadded.class, "next");
        lines(Flag.class, "first", Whole.class, "large");
        lines(Whole.class, "small", AfterWhole.class, "next");
    }
}
