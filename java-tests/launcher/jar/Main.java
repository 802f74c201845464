package app;

import java.util.Arrays;

public class Main {
    public static void main(String[] args) {
        System.out.println(Arrays.toString(args) + " " + System.getProperty("java.class.path") + " "
                + System.getProperty("sun.java.command") + " " + Main.class.getPackage().getImplementationVersion() + " "
                + String.class.getModule().isOpen("java.lang", Main.class.getModule()));
    }
}
