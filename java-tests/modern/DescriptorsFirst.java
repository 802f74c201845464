// The classes that describe primitive types can be the first of their package to be used, though their initialisers form a cycle.
// jdk: 21
// modes: default
// javac-options: -XDstringConcat=indyWithConstants
import java.lang.constant.MethodTypeDesc;

public class DescriptorsFirst {
    public static void main(String[] args) {
        System.out.println(args.length + " arguments");
        System.out.println(MethodTypeDesc.ofDescriptor("(IJ)V").displayDescriptor());
    }
}
