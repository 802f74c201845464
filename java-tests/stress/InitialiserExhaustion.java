// A class whose initialiser has filled the heap still tells why it cannot be used.
// vm-options: -Xmx16m
// modes: default
// jdks: 25
public class InitialiserExhaustion {
    static Object[] chain;

    static class Greedy {
        static int size;

        static {
            while (size == 0) {
                chain = new Object[] {chain};
            }
        }
    }

    public static void main(String[] args) {
        try {
            Greedy.size++;
        } catch (OutOfMemoryError expected) {
            chain = null;
        }
        try {
            Greedy.size++;
        } catch (NoClassDefFoundError e) {
            System.out.println("names the cause: " + String.valueOf(e.getCause()).contains("OutOfMemoryError"));
        }
    }
}
