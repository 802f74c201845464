// A method that JNI cannot find is reported in full if the class has the name, and otherwise by the name alone.
// modes: default
// jdk: 11
public class JniMissing {
    static native void find(Class<?> type, int which);

    static native void defineWithLongName();

    public static void main(String[] arguments) {
        System.loadLibrary("JniMissing");
        try {
            defineWithLongName();
        } catch (NoClassDefFoundError error) {
            System.out.println(error.getMessage().substring(0, 40));
        }
        for (Class<?> type : new Class<?>[] {JniMissing.class, int[].class, String[].class}) {
            for (int which = 0; which < 3; which++) {
                try {
                    find(type, which);
                } catch (NoSuchMethodError error) {
                    System.out.println(error.getMessage());
                }
            }
        }
    }
}
