// Flags that mean nothing for a class or a method are ignored, by reflection too.
// modes: default
// jdk: 11
import static support.ClassBytes.*;

import support.ClassBytes;
import support.Classes;

public class StrayFlags {
    public static void main(String[] arguments) throws Exception {
        for (int kind : new int[] {0, INTERFACE}) {
            for (int flag : new int[] {PRIVATE, PROTECTED, STATIC, 0x40, 0x80, 0x100, 0x800, 0x1000}) {
                ClassBytes bytes = new ClassBytes(52, kind | flag, "Stray", "java/lang/Object");
                Class<?> type = new Classes("stray").define(bytes.method(PUBLIC | STATIC | 0x6200, "run", "()V", RETURN).bytes());
                Class<?> array = java.lang.reflect.Array.newInstance(type, 0).getClass();
                int method = type.getDeclaredMethod("run").getModifiers();
                System.out.printf("%x: %x %x %x%n", kind | flag, type.getModifiers(), array.getModifiers(), method);
            }
        }
    }
}
