package support;

import java.lang.reflect.Array;
import java.util.Locale;
import java.util.Random;

/** The numeric types of array elements, and values that test them. */
public enum Element {
    BYTE(byte.class, 1), SHORT(short.class, 2), CHAR(char.class, 2), INT(int.class, 4), LONG(long.class, 8),
    FLOAT(float.class, 4), DOUBLE(double.class, 8);

    private static final double[] EDGES = {
        Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 0.0, -0.0, 0.5, -0.5, 1.5, -2.5, 0.49999997f,
        0.49999999999999994, 128, -129, 32768, 65536.5, 8388609, 0x1p31, -0x1p31, 0x1p31 - 0.5, -0x1p31 - 1, 0x1p32, 0x1p52 + 1,
        0x1p63, -0x1p63, 1e30, -1e30, Float.MIN_VALUE, Float.MAX_VALUE, Double.MIN_VALUE, -Double.MAX_VALUE,
    };

    public final Class<?> type;
    public final int size;

    Element(Class<?> type, int size) {
        this.type = type;
        this.size = size;
    }

    public boolean isReal() {
        return this == FLOAT || this == DOUBLE;
    }

    /** As in {@code getInt} and {@code IntBuffer}. */
    public String title() {
        return name().charAt(0) + name().substring(1).toLowerCase(Locale.ROOT);
    }

    /** Small numbers, which are often equal, and large ones. With {@code edges}, also the limits, NaN and the like. */
    public Object values(int length, boolean edges) {
        Random random = new Random(ordinal());
        Object array = Array.newInstance(type, length);
        for (int i = 0; i < length; i++) {
            int kind = random.nextInt(edges ? 4 : 3);
            long bits = random.nextLong(), sign = 1L << size * 8 - 1;
            long whole = kind == 0 ? bits % 4 : kind == 1 ? bits : kind == 2 ? bits >> (bits & 63) : sign + bits % 2;
            set(array, i, whole, kind == 0 ? whole : kind == 3 ? EDGES[random.nextInt(EDGES.length)] : (int) whole / 77.0);
        }
        return array;
    }

    /** Stores one of the two values, whichever suits this type. */
    public void set(Object array, int index, long whole, double real) {
        switch (this) {
            case BYTE -> ((byte[]) array)[index] = (byte) whole;
            case SHORT -> ((short[]) array)[index] = (short) whole;
            case CHAR -> ((char[]) array)[index] = (char) whole;
            case INT -> ((int[]) array)[index] = (int) whole;
            case LONG -> ((long[]) array)[index] = whole;
            case FLOAT -> ((float[]) array)[index] = (float) real;
            case DOUBLE -> ((double[]) array)[index] = real;
        }
    }
}
