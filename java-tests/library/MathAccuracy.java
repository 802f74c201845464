// Math keeps its specified accuracy. The output is fixed, as JDK 8's HotSpot does not.
// jdks: 8 11 17 21 25
// modes: default int
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;

/** The functions of Math keep their special cases, exact results, accuracy and monotonicity, hot or cold. */
public class MathAccuracy {
    static final MathContext DIGITS = new MathContext(30);
    static final double[] SPECIAL = {Double.NaN, Double.longBitsToDouble(0x7ff00000000007a2L), 0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3,
        Double.MIN_VALUE, Double.MAX_VALUE, -Double.MAX_VALUE, 1 / 0.0, -1 / 0.0, 0x1p53, 1 - 0x1p53, 1024, -1074, -1075};
    static final Random RANDOM = new Random(1);

    /** Each of the two is within an ulp of the truth. A zero, an infinity and a NaN must be the same. */
    static boolean close(double a, double b) {
        long distance = Math.abs(Double.doubleToLongBits(a) - Double.doubleToLongBits(b));
        return distance >= 0 && distance <= (b == 0 || !Double.isFinite(b) ? 0 : 1);
    }

    static void check(String name, DoubleUnaryOperator function, DoubleUnaryOperator strict, double[] hard, double low, double high) {
        int far = 0, falls = 0, changed = 0;
        double[] cold = new double[hard.length];
        for (int i = 0; i < hard.length; i++) cold[i] = function.applyAsDouble(hard[i]);
        for (double x : SPECIAL) if (!close(function.applyAsDouble(x), strict.applyAsDouble(x))) far++;
        for (int i = 0; i < 5000; i++) {
            double any = Double.longBitsToDouble(RANDOM.nextLong()), x = low + (high - low) * RANDOM.nextDouble();
            if (!close(function.applyAsDouble(any), strict.applyAsDouble(any))) far++;
            if (function.applyAsDouble(x) > function.applyAsDouble(Math.nextUp(x))) falls++;
        }
        for (int i = 0; i < hard.length; i++) {
            if (!close(cold[i], strict.applyAsDouble(hard[i]))) far++;
            if (Double.compare(cold[i], function.applyAsDouble(hard[i])) != 0) changed++;
        }
        System.out.println(name + ": " + far + " far, " + falls + " not monotonic, " + changed + " changed");
    }

    static BigInteger arccot(int x, BigInteger one) {
        BigInteger term = one.divide(BigInteger.valueOf(x)), sum = BigInteger.ZERO;
        for (int n = 1; term.signum() != 0; n += 2, term = term.divide(BigInteger.valueOf(-x * x))) {
            sum = sum.add(term.divide(BigInteger.valueOf(n)));
        }
        return sum;
    }

    /** The continued fraction of 2^scale / (pi/2) gives the doubles that lie nearest a multiple of pi/2. */
    static double[] nearMultiplesOfHalfPi() {
        BigInteger one = BigInteger.ONE.shiftLeft(1200);
        BigInteger halfPi = arccot(5, one).shiftLeft(3).subtract(arccot(239, one).shiftLeft(1));
        double[] nearest = new double[200];
        for (int i = 0; i < nearest.length; i++) {
            int scale = i < 100 ? i - 52 : 9 * (i - 94);
            BigInteger a = halfPi, b = one.shiftLeft(scale).mod(halfPi), before = BigInteger.ZERO, m = BigInteger.ONE;
            while (m.bitLength() <= 53) {
                nearest[i] = Math.scalb(m.doubleValue(), scale);
                BigInteger[] step = a.divideAndRemainder(b);
                BigInteger next = step[0].multiply(m).add(before);
                a = b; b = step[1]; before = m; m = next;
            }
        }
        return nearest;
    }

    /** ln x = 2 atanh((x - 1) / (x + 1)) */
    static BigDecimal ln(BigDecimal x) {
        BigDecimal ratio = x.subtract(BigDecimal.ONE).divide(x.add(BigDecimal.ONE), DIGITS);
        BigDecimal square = ratio.multiply(ratio, DIGITS), power = ratio, sum = BigDecimal.ZERO;
        for (int odd = 1; power.abs().compareTo(new BigDecimal("1e-26")) > 0; odd += 2) {
            sum = sum.add(power.divide(BigDecimal.valueOf(odd), DIGITS), DIGITS);
            power = power.multiply(square, DIGITS);
        }
        return sum.add(sum);
    }

    public static void main(String[] args) {
        double[] multiples = nearMultiplesOfHalfPi();
        double[] limits = {709.782712893384, 709.7827128933841, -745.1332191019411, -745.1332191019412, -708.4, 0x1p-1022};
        check("sin", Math::sin, StrictMath::sin, multiples, -1.5, 1.5);
        check("cos", Math::cos, StrictMath::cos, multiples, -3.1, 0);
        check("tan", Math::tan, StrictMath::tan, multiples, -1.5, 1.5);
        check("exp", Math::exp, StrictMath::exp, limits, -0.5, 0.5);
        check("log", Math::log, StrictMath::log, limits, 2, 1000);
        check("log10", Math::log10, StrictMath::log10, limits, 2, 1000);
        check("a root", x -> Math.pow(x, 0.01), x -> StrictMath.pow(x, 0.01), limits, 0, 1000);
        check("a power", y -> Math.pow(1.01, y), y -> StrictMath.pow(1.01, y), limits, -5, 5);

        int wrong = 0;
        for (double x : SPECIAL) for (double y : SPECIAL) if (!close(Math.pow(x, y), StrictMath.pow(x, y))) wrong++;
        System.out.println("special powers: " + wrong + " wrong");
        for (int base = -40; base <= 40; base++) {
            for (long power = 1, n = 0; Math.abs(power) < 1L << 53 && n < 60; power *= base, n++) if (Math.pow(base, n) != power) wrong++;
        }
        for (int n = -1074; n < 1024; n++) if (Math.pow(2, n) != Math.scalb(1.0, n)) wrong++;
        for (int n = -307; n <= 308; n++) if (Math.log10(Double.parseDouble("1e" + n)) != n) wrong++;
        for (int n = 0; n <= 22; n++) if (Math.pow(10, n) != Double.parseDouble("1e" + n)) wrong++;
        for (int i = 0; i < 5000; i++) {
            double x = RANDOM.nextDouble() * 1e6;
            if (Math.pow(x, 1) != x || Math.pow(x, 2) != x * x || Math.pow(x, 0.5) != Math.sqrt(x)) wrong++;
        }
        System.out.println("exact results: " + wrong + " wrong");

        BigDecimal ln10 = ln(BigDecimal.TEN);
        for (int i = 0; i < 500; i++) {
            double x = 0.7 + 0.6 * RANDOM.nextDouble();
            BigDecimal exact = ln(new BigDecimal(x)).divide(ln10, DIGITS);
            if (new BigDecimal(Math.log10(x)).subtract(exact).abs().doubleValue() > Math.ulp(exact.doubleValue())) wrong++;
        }
        System.out.println("log10 near 1: " + wrong + " beyond an ulp");
    }
}
