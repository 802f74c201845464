// jdks: 8 11 17 21 25
import static support.Table.*;

/** Every float and double operation and conversion: signed zeros, subnormals, NaN, saturation and rounding. */
public class FloatingPoint {
    public static void main(String[] args) {
        binary("fadd", FLOAT, (a, b) -> bits(f(a) + f(b)));
        binary("fsub", FLOAT, (a, b) -> bits(f(a) - f(b)));
        binary("fmul", FLOAT, (a, b) -> bits(f(a) * f(b)));
        binary("fdiv", FLOAT, (a, b) -> bits(f(a) / f(b)));
        binary("frem", FLOAT, (a, b) -> bits(f(a) % f(b)));
        unary("fneg", FLOAT, FLOAT, a -> bits(-f(a)));
        binary("fcmp", FLOAT, FLOAT, INT, (a, b) -> compare(f(a), f(b)));

        binary("dadd", DOUBLE, (a, b) -> bits(d(a) + d(b)));
        binary("dsub", DOUBLE, (a, b) -> bits(d(a) - d(b)));
        binary("dmul", DOUBLE, (a, b) -> bits(d(a) * d(b)));
        binary("ddiv", DOUBLE, (a, b) -> bits(d(a) / d(b)));
        binary("drem", DOUBLE, (a, b) -> bits(d(a) % d(b)));
        unary("dneg", DOUBLE, DOUBLE, a -> bits(-d(a)));
        binary("dcmp", DOUBLE, DOUBLE, INT, (a, b) -> compare(d(a), d(b)));

        unary("i2f", INT, FLOAT, a -> bits((float) (int) a));
        unary("i2d", INT, DOUBLE, a -> bits((double) (int) a));
        unary("l2f", LONG, FLOAT, a -> bits((float) a));
        unary("l2d", LONG, DOUBLE, a -> bits((double) a));
        unary("f2i", FLOAT, INT, a -> (int) f(a));
        unary("f2l", FLOAT, LONG, a -> (long) f(a));
        unary("f2d", FLOAT, DOUBLE, a -> bits((double) f(a)));
        unary("d2i", DOUBLE, INT, a -> (int) d(a));
        unary("d2l", DOUBLE, LONG, a -> (long) d(a));
        unary("d2f", DOUBLE, FLOAT, a -> bits((float) d(a)));
        unary("d2i, i2c", DOUBLE, INT, a -> (char) d(a));

        // Rewrites that hold for real numbers and not for IEEE 754.
        unary("x + 0", DOUBLE, DOUBLE, a -> bits(d(a) + 0.0));
        unary("0 - x", DOUBLE, DOUBLE, a -> bits(0.0 - d(a)));
        unary("x * 0", FLOAT, FLOAT, a -> bits(f(a) * 0f));
        unary("x * 2 / 2 + 1 - 1", FLOAT, FLOAT, a -> bits(f(a) * 2f / 2f + 1f - 1f));
        unary("x / 10", DOUBLE, DOUBLE, a -> bits(d(a) / 10));
        unary("x with itself", DOUBLE, DOUBLE, a -> {
            double x = d(a);
            return bits(x == x ? x - x : 1.0);
        });
        binary("unfused x * y + z", DOUBLE, (a, b) -> bits(d(a) * d(b) - 0.010000000000000002));
        heat();
    }

    static int compare(float a, float b) {
        return (a == b ? 1 : 0) | (a != b ? 2 : 0) | (a < b ? 4 : 0) | (a <= b ? 8 : 0) | (a > b ? 16 : 0)
                | (a >= b ? 32 : 0) | (!(a < b) ? 64 : 0) | (!(a >= b) ? 128 : 0);
    }

    static int compare(double a, double b) {
        return (a == b ? 1 : 0) | (a != b ? 2 : 0) | (a < b ? 4 : 0) | (a <= b ? 8 : 0) | (a > b ? 16 : 0)
                | (a >= b ? 32 : 0) | (!(a < b) ? 64 : 0) | (!(a >= b) ? 128 : 0);
    }
}
