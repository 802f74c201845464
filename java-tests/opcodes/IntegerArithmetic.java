import static support.Table.*;

/** Every int and long operation over every pair of edge values, with variable and with constant operands. */
public class IntegerArithmetic {
    public static void main(String[] args) {
        binary("iadd", INT, (a, b) -> (int) a + (int) b);
        binary("isub", INT, (a, b) -> (int) a - (int) b);
        binary("imul", INT, (a, b) -> (int) a * (int) b);
        binary("idiv", INT, (a, b) -> (int) a / (int) b);
        binary("irem", INT, (a, b) -> (int) a % (int) b);
        binary("ishl", INT, (a, b) -> (int) a << (int) b);
        binary("ishr", INT, (a, b) -> (int) a >> (int) b);
        binary("iushr", INT, (a, b) -> (int) a >>> (int) b);
        binary("iand", INT, (a, b) -> (int) a & (int) b);
        binary("ior", INT, (a, b) -> (int) a | (int) b);
        binary("ixor", INT, (a, b) -> (int) a ^ (int) b);
        unary("ineg", INT, INT, a -> -(int) a);
        binary("if_icmp", INT, (a, b) -> compare((int) a, (int) b));
        unary("if", INT, INT, a -> compareWithZero((int) a));
        unary("iinc", INT, INT, a -> increment((int) a));

        binary("ladd", LONG, (a, b) -> a + b);
        binary("lsub", LONG, (a, b) -> a - b);
        binary("lmul", LONG, (a, b) -> a * b);
        binary("ldiv", LONG, (a, b) -> a / b);
        binary("lrem", LONG, (a, b) -> a % b);
        binary("lshl", LONG, (a, b) -> a << (int) b);
        binary("lshr", LONG, (a, b) -> a >> (int) b);
        binary("lushr", LONG, (a, b) -> a >>> (int) b);
        binary("land", LONG, (a, b) -> a & b);
        binary("lor", LONG, (a, b) -> a | b);
        binary("lxor", LONG, (a, b) -> a ^ b);
        unary("lneg", LONG, LONG, a -> -a);
        binary("lcmp", LONG, (a, b) -> compare(a, b));

        unary("i2b", INT, INT, a -> (byte) (int) a);
        unary("i2c", INT, INT, a -> (char) (int) a);
        unary("i2s", INT, INT, a -> (short) (int) a);
        unary("l2i, i2l", LONG, LONG, a -> (int) a);
        binary("l2i then compare", LONG, (a, b) -> compare((int) a, (int) b));
        binary("l2i then divide", LONG, (a, b) -> (int) a / (int) b);
        binary("unused quotient", INT, (a, b) -> {
            int unused = (int) a / (int) b;
            return a;
        });

        Type forms = new Type(new long[] {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19}, Long::toString);
        binary("int with constant", forms, INT, INT, (form, a) -> withConstant((int) form, (int) a));
        binary("long with constant", forms, LONG, LONG, (form, a) -> withConstant((int) form, a));
        heat();
    }

    static int compare(int a, int b) {
        return (a == b ? 1 : 0) | (a != b ? 2 : 0) | (a < b ? 4 : 0) | (a <= b ? 8 : 0) | (a > b ? 16 : 0) | (a >= b ? 32 : 0);
    }

    static int compare(long a, long b) {
        return (a == b ? 1 : 0) | (a != b ? 2 : 0) | (a < b ? 4 : 0) | (a <= b ? 8 : 0) | (a > b ? 16 : 0) | (a >= b ? 32 : 0);
    }

    static int compareWithZero(int a) {
        return (a == 0 ? 1 : 0) | (a != 0 ? 2 : 0) | (a < 0 ? 4 : 0) | (a <= 0 ? 8 : 0) | (a > 0 ? 16 : 0) | (a >= 0 ? 32 : 0);
    }

    /** The old value of a local stays on the stack while the local changes. */
    static int increment(int a) {
        int b = a++ * ++a - a--;
        a += 127;
        a -= 128;
        b ^= a + (a += 32767) - (a -= 32768) + (a = b) + a;
        return b + a;
    }

    /** The forms that a compiler strength-reduces or folds. */
    static int withConstant(int form, int a) {
        return switch (form) {
            case 0 -> a / -1;
            case 1 -> a % -1;
            case 2 -> a / 2;
            case 3 -> a % 2;
            case 4 -> a / -8;
            case 5 -> a % -8;
            case 6 -> a / 7;
            case 7 -> a % 10;
            case 8 -> a / -3;
            case 9 -> a / Integer.MIN_VALUE;
            case 10 -> a % Integer.MIN_VALUE;
            case 11 -> a / Integer.MAX_VALUE;
            case 12 -> Integer.MIN_VALUE / (a | 1);
            case 13 -> (a << 32) + (a >> 33) + (a >>> -1);
            case 14 -> a * 31 + a * -4 + a * 0;
            case 15 -> (a << 24 >> 24) + (a << 16 >>> 16);
            case 16 -> a + 1 > a ? 1 : 0;
            case 17 -> (a >>> 7 | a << 25) ^ (a & 0xff);
            case 18 -> a - Integer.MIN_VALUE < 0 ? 5 - a : a - 5;
            default -> a / 0;
        };
    }

    static long withConstant(int form, long a) {
        return switch (form) {
            case 0 -> a / -1;
            case 1 -> a % -1;
            case 2 -> a / 2;
            case 3 -> a % 2;
            case 4 -> a / -8;
            case 5 -> a % (1L << 32);
            case 6 -> a / 7;
            case 7 -> a % 1_000_000_007;
            case 8 -> a / -3;
            case 9 -> a / Long.MIN_VALUE;
            case 10 -> a % Long.MIN_VALUE;
            case 11 -> a / Long.MAX_VALUE;
            case 12 -> Long.MIN_VALUE / (a | 1);
            case 13 -> (a << 64) + (a >> 65) + (a >>> -1);
            case 14 -> a * 0x1_0000_0001L + a * -4 + a * 0;
            case 15 -> (a << 32 >> 32) + (a & 0xffff_ffffL);
            case 16 -> a + 1 > a ? 1 : 0;
            case 17 -> (a >>> 7 | a << 57) ^ (a & 0x8000_0000L);
            case 18 -> a < 0x8000_0000L ? 5 - a : a + 0x8000_0000L;
            default -> a % 0;
        };
    }
}
