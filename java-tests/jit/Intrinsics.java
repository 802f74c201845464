import static support.Table.*;

import java.lang.reflect.Array;
import java.util.Arrays;
import support.Check;

/** Library methods that a VM may replace with its own code, where the specification fixes the result. */
public class Intrinsics {
    public static void main(String[] args) {
        unary("int leading zeros", INT, INT, a -> Integer.numberOfLeadingZeros((int) a));
        unary("int trailing zeros", INT, INT, a -> Integer.numberOfTrailingZeros((int) a));
        unary("int bitCount", INT, INT, a -> Integer.bitCount((int) a));
        unary("int reverseBytes", INT, INT, a -> Integer.reverseBytes((int) a));
        unary("short, char reverseBytes", INT, INT, a -> Short.reverseBytes((short) a) * 3 + Character.reverseBytes((char) a));
        unary("long leading zeros", LONG, INT, a -> Long.numberOfLeadingZeros(a));
        unary("long trailing zeros", LONG, INT, a -> Long.numberOfTrailingZeros(a));
        unary("long bitCount", LONG, INT, a -> Long.bitCount(a));
        unary("long reverseBytes", LONG, LONG, a -> Long.reverseBytes(a));
        unary("abs", LONG, LONG, a -> Math.abs(a) ^ Math.abs((int) a));
        binary("rotate", LONG, (a, b) -> Long.rotateLeft(a, (int) b) ^ Integer.rotateRight((int) a, (int) b));
        binary("min, max", LONG, (a, b) -> Math.min(a, b) * 3 + Math.max((int) a, (int) b));
        binary("multiplyHigh", LONG, (a, b) -> Math.multiplyHigh(a, b));
        binary("addExact", INT, (a, b) -> Math.addExact((int) a, (int) b));
        binary("subtractExact", LONG, (a, b) -> Math.subtractExact(a, b));
        binary("multiplyExact", LONG, (a, b) -> Math.multiplyExact(a, b));
        binary("double min", DOUBLE, (a, b) -> bits(Math.min(d(a), d(b))));
        binary("float max", FLOAT, (a, b) -> bits(Math.max(f(a), f(b))));
        binary("copySign", DOUBLE, (a, b) -> bits(Math.copySign(d(a), d(b))));
        unary("sqrt", DOUBLE, DOUBLE, a -> bits(Math.sqrt(d(a))));
        unary("float abs", FLOAT, FLOAT, a -> bits(Math.abs(f(a))));
        unary("floor", DOUBLE, DOUBLE, a -> bits(Math.floor(d(a))));
        unary("ceil", DOUBLE, DOUBLE, a -> bits(Math.ceil(d(a))));
        unary("rint", DOUBLE, DOUBLE, a -> bits(Math.rint(d(a))));
        unary("round", DOUBLE, LONG, a -> Math.round(d(a)));
        unary("StrictMath", DOUBLE, DOUBLE, a -> bits(StrictMath.sin(d(a)) + StrictMath.log(d(a)) + StrictMath.exp(-d(a))));
        unary("NaN payloads", LONG, LONG, a -> Double.doubleToLongBits(d(a)) ^ Double.doubleToRawLongBits(d(a | 1L << 51)) * 3);
        heat();

        // Lengths on both sides of each vector width, in both of String's encodings.
        for (int length : new int[] {0, 1, 7, 8, 17, 33, 70}) {
            for (String letter : new String[] {"é", "茶"}) {
                String text = letter.repeat(length) + "x";
                String other = letter.repeat(length) + "y";
                Check.hot("text " + length + letter, () -> Check.all(text.equals(other), text.equals(new String(text.toCharArray())),
                        text.compareTo(other), text.compareTo("é"), text.indexOf('x'), text.indexOf(letter + "x"), other.indexOf("x")));
            }
            byte[] bytes = new byte[length + 1];
            bytes[length] = -1;
            Check.hot("bytes " + length, () -> Check.all(Arrays.mismatch(bytes, new byte[length + 1]), Arrays.equals(bytes, bytes.clone()),
                    Arrays.copyOfRange(bytes, length, length + 2), new String(bytes, java.nio.charset.StandardCharsets.ISO_8859_1).length()));
        }
        Object[] objects = {"a", 1};
        Check.hot("objects", () -> Check.all(Arrays.copyOf(objects, 1, String[].class).getClass(), Number.class.isInstance(objects[1]),
                objects.getClass().isArray(), objects.getClass().getComponentType(), Thread.currentThread().getName(), System.identityHashCode(null)));
        int[] three = new int[3], missing = null;
        Check.hot("lengths", () -> Check.all(Array.getLength(three), Array.getLength(objects)));
        Check.hot("length of null", () -> {
            try {
                return Array.getLength(missing);
            } catch (NullPointerException e) {
                return "thrown";
            }
        });
        Check.heat(400);
        Check.show("fma", () -> Math.fma(0.1, 0.1, -0.010000000000000002));
        Check.show("exact cases", () -> Check.all(Math.pow(2, 10), Math.pow(-1, Double.POSITIVE_INFINITY), Math.pow(1, Double.NaN),
                Math.log10(1000), Math.exp(0), Math.sin(-0.0)));
    }
}
