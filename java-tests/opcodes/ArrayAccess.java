import static support.Check.*;

import java.io.Serializable;
import java.util.Arrays;

/** Creating, reading, writing, copying and cloning arrays of every type, and each way that can fail. */
public class ArrayAccess {
    static int minusOne = -1;
    static int[] missing;

    public static void main(String[] args) {
        for (int index : new int[] {0, 2}) {
            hot("primitives at " + index, () -> primitives(index, 0x1234_5678_9abc_def1L));
        }
        hot("references", () -> {
            CharSequence[] texts = new CharSequence[3];
            texts[0] = "a";
            texts[1] = texts[2];
            return texts;
        });
        hot("compound", () -> {
            long[] longs = {1, 2};
            byte[] bytes = {127, 1};
            int i = 0;
            long sum = (longs[i++] += 5) + longs[i]++ + (bytes[0] += 1) + (bytes[i] >>>= 1);
            return all(sum, longs, bytes);
        });
        hot("zeroed", () -> all(new boolean[1], new byte[9], new short[1], new int[0], new long[2], new float[1],
                new double[1], new String[2], (int) (new char[1])[0]));
        hot("multianewarray", () -> all(new int[2][3], new long[2][0][5], new String[1][2][], new byte[0][4]));
        hot("rows differ", () -> {
            int[][] grid = new int[2][1];
            grid[0][0] = 1;
            return grid;
        });
        hot("classes", () -> all(new int[0][0].getClass(), new Runnable[0].getClass(), new byte[1][1][1][0].getClass()));
        hot("clone", () -> {
            Object[][] original = {{"x"}, null};
            Object[][] copy = original.clone();
            return all(copy != original, copy[0] == original[0], new double[] {1.5, -0.0}.clone(), new byte[] {1, 2, 3}.clone());
        });
        hot("covariant stores", () -> all(store(new Object[1], new int[0]), store(new Number[1], 1), store(new String[1], null),
                store(new Serializable[1], new int[0]), store(new Comparable<?>[1][], new String[0])));
        hot("overlapping copies", () -> {
            int[] up = {1, 2, 3, 4, 5};
            String[] down = {"a", "b", "c", "d"};
            System.arraycopy(up, 0, up, 1, 4);
            System.arraycopy(down, 1, down, 0, 3);
            System.arraycopy(up, 5, up, 5, 0);
            return all(up, down);
        });
        heat(4000);

        for (int index : new int[] {-1, 3, Integer.MIN_VALUE}) {
            hot("load at " + index, () -> load(new long[3], index));
        }
        hot("store past the end", () -> primitives(3, 0));
        hot("store of wrong class", () -> store(new String[1], 1));
        hot("store of wrong array", () -> store(new int[1][], new long[0]));
        hot("bounds before class", () -> store(new String[0], 1));
        hot("null before bounds", () -> load(null, -1));
        hot("length of null", () -> missing.length);
        hot("negative newarray", () -> new int[minusOne]);
        hot("negative anewarray", () -> new String[minusOne]);
        hot("negative inner length", () -> new int[0][minusOne]);
        heat(2500);

        for (int type = 0; type < 9; type++) {
            int chosen = type;
            show("load of type " + type, () -> outside(chosen, 1));
            show("store of type " + type, () -> outside(chosen + 9, -1));
        }
        run("copy from null", () -> System.arraycopy(null, 0, new int[1], 0, 0));
        run("copy from non-array", () -> System.arraycopy("text", 0, new int[1], 0, 0));
        run("copy across types", () -> System.arraycopy(new int[1], 0, new long[1], 0, 0));
        run("copy into references", () -> System.arraycopy(new int[1], 0, new Object[1], 0, 1));
        run("copy too much", () -> System.arraycopy(new int[2], 1, new int[5], 0, 2));
        run("copy past destination", () -> System.arraycopy(new Object[5], 0, new Object[2], 1, 2));
        run("copy negative length", () -> System.arraycopy(new byte[2], 0, new byte[2], 0, -1));
        run("copy overflowing range", () -> System.arraycopy(new byte[2], 1, new byte[2], 0, Integer.MAX_VALUE));
        String[] partial = new String[3];
        run("copy stops at misfit", () -> System.arraycopy(new Object[] {"a", 1, "c"}, 0, partial, 0, 3));
        System.out.println(Arrays.toString(partial));
    }

    static Object[] primitives(int i, long value) {
        boolean[] z = new boolean[3];
        byte[] b = new byte[3];
        char[] c = new char[3];
        short[] s = new short[3];
        int[] n = new int[3];
        long[] l = new long[3];
        float[] f = new float[3];
        double[] d = new double[3];
        z[i] = true;
        b[i] = (byte) value;
        c[i] = (char) value;
        s[i] = (short) value;
        n[i] = (int) value;
        l[i] = value;
        f[i] = (byte) value;
        d[i] = (short) value;
        long neighbours = (z[1] ? 1 : 0) + b[1] + c[1] + s[1] + n[1] + l[1] + (long) f[1] + (long) d[1];
        return all(z[i], (int) b[i], (int) c[i], (int) s[i], n[i], l[i], f[i], d[i], neighbours);
    }

    static Object outside(int access, int i) {
        return switch (access) {
            case 0 -> (new boolean[1])[i];
            case 1 -> (new byte[1])[i];
            case 2 -> (new char[1])[i];
            case 3 -> (new short[1])[i];
            case 4 -> (new int[1])[i];
            case 5 -> (new long[1])[i];
            case 6 -> (new float[1])[i];
            case 7 -> (new double[1])[i];
            case 8 -> (new Object[1])[i];
            case 9 -> (new boolean[1])[i] = true;
            case 10 -> (new byte[1])[i] = 1;
            case 11 -> (new char[1])[i] = 1;
            case 12 -> (new short[1])[i] = 1;
            case 13 -> (new int[1])[i] = 1;
            case 14 -> (new long[1])[i] = 1;
            case 15 -> (new float[1])[i] = 1;
            case 16 -> (new double[1])[i] = 1;
            default -> (new Object[1])[i] = null;
        };
    }

    static long load(long[] array, int index) {
        return array[index];
    }

    static boolean store(Object[] array, Object value) {
        array[0] = value;
        return array[0] == value;
    }
}
