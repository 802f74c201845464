// jdks: 8 11 17 21 25
// modes: default comp gc-stress
// vm-options: -Xbatch -XX:CompileThreshold=50
import static java.nio.charset.StandardCharsets.*;
import static support.Check.*;

import java.nio.*;
import java.util.Arrays;
import java.util.Base64;
import java.util.Random;

/** Sorting, copying, comparing and encoding arrays and strings, at lengths around those of words and vectors. */
public class ArrayKernels {
    static final double[] SPECIAL = {0.0, -0.0, Double.NaN, -1 / 0.0, 1 / 0.0, Double.MIN_VALUE, -Float.MIN_VALUE};

    static Object sort(int length, long mask) {
        Random random = new Random(length);
        long[] longs = new long[length + 2];
        int[] ints = new int[longs.length];
        short[] shorts = new short[longs.length];
        char[] chars = new char[longs.length];
        double[] doubles = new double[longs.length];
        float[] floats = new float[longs.length];
        for (int i = 0; i < longs.length; i++) {
            longs[i] = mask == 0 ? -i / 2 : random.nextLong() & mask;
            chars[i] = (char) (shorts[i] = (short) (ints[i] = (int) longs[i]));
            floats[i] = (float) (doubles[i] = i % 9 == 4 ? SPECIAL[i % 7] : longs[i] / 3.0);
        }
        Arrays.sort(longs, 1, length + 1);
        Arrays.sort(ints, 1, length + 1);
        Arrays.sort(shorts, 1, length + 1);
        Arrays.sort(chars, 1, length + 1);
        Arrays.sort(doubles, 1, length + 1);
        Arrays.sort(floats, 1, length + 1);
        return Arrays.deepHashCode(all(longs, ints, shorts, chars, doubles, floats));
    }

    /** Compares a text with those that differ from it in one character, or are shorter. */
    static int texts(int length, char base, char other) {
        char[] chars = new char[length];
        for (int i = 0; i < length; i++) {
            chars[i] = (char) (base + i % 5);
        }
        String text = new String(chars);
        int hash = text.equals(new String(chars)) ? text.compareTo(new String(chars)) + text.hashCode() : -1;
        for (int i = 0; i < length; i += i < 18 ? 1 : 7) {
            char[] changed = chars.clone();
            changed[i] = other;
            String unlike = new String(changed), start = text.substring(0, i), end = unlike.substring(i / 2);
            int[] answers = {text.equals(unlike) ? 1 : 0, text.equals(start) ? 1 : 0, text.compareTo(unlike), unlike.compareTo(text),
                text.compareTo(start), start.compareTo(unlike), unlike.indexOf(other), unlike.indexOf(end), text.indexOf(end),
                unlike.indexOf(start, 1), unlike.indexOf("bcd", i), unlike.equals("a\0c") ? 1 : 0, unlike.getBytes(UTF_8).length,
                US_ASCII.encode(CharBuffer.wrap(changed)).hashCode(), Arrays.hashCode(unlike.toCharArray())};
            hash = 31 * hash + Arrays.hashCode(answers);
        }
        return hash;
    }

    /** Encodes characters of every size, and decodes their bytes with each in turn spoilt or cut off. */
    static int utf8(String sample, int length) {
        StringBuilder text = new StringBuilder("\u0416");
        for (int i = 0; text.length() < length; i++) {
            text.append(sample.charAt(i * i % 11 % sample.length())).append(sample, 0, i % sample.length());
        }
        byte[] bytes = text.toString().getBytes(UTF_8), spoilers = {'a', -128, -64, -63, -32, -19, -96, -16, -1};
        int hash = Arrays.hashCode(bytes) + new String(bytes, UTF_8).compareTo(text.toString());
        for (int i = 0; i < bytes.length; i++) {
            byte[] spoilt = bytes.clone();
            spoilt[i] = spoilers[(i + length) % spoilers.length];
            hash = 31 * hash + new String(spoilt, UTF_8).hashCode() + new String(bytes, 0, i, UTF_8).hashCode();
        }
        return hash;
    }

    static int copies() {
        byte[] bytes = new byte[90];
        char[] chars = new char[90];
        float[] floats = new float[90];
        long[] longs = new long[90];
        Integer[] boxes = new Integer[90];
        int hash = 0;
        for (int count = 0; count < 80; count++) {
            for (int i = count % 3; i < 90; i += 3) {
                floats[i] = longs[i] = chars[i] = (char) (bytes[i] = (byte) (int) (boxes[i] = i + count));
            }
            int from = count % 4, to = count % 7;
            System.arraycopy(bytes, from, bytes, to, count);
            System.arraycopy(chars, from, chars, to, count);
            System.arraycopy(floats, from, floats, to, count);
            System.arraycopy(longs, from, longs, to, count);
            System.arraycopy(boxes, from, boxes, to, count);
            hash = 31 * hash + Arrays.deepHashCode(all(bytes, chars, floats, longs, boxes));
        }
        return hash;
    }

    static Object copy(int from, int to, int count) {
        int[] ints = {1, 2, 3, 4};
        try {
            System.arraycopy(ints, from, ints, to, count);
            return ints;
        } catch (IndexOutOfBoundsException e) {
            return e.getClass();
        }
    }

    static int buffers(ByteBuffer direct) {
        int hash = 0;
        for (int count = 0; count < 70; count += 3) {
            byte[] bytes = bytes(8 * count + 1);
            short[] shorts = new short[count];
            int[] ints = new int[count];
            long[] longs = new long[count];
            direct.clear();
            direct.put(bytes).position(1);
            direct.asShortBuffer().get(shorts);
            direct.asLongBuffer().get(longs);
            direct.asIntBuffer().get(ints).put(ints);
            direct.duplicate().order(ByteOrder.nativeOrder()).asShortBuffer().put(shorts).get(shorts);
            direct.get(bytes, 1, count);
            hash = 31 * hash + Arrays.deepHashCode(all(bytes, shorts, ints, longs, direct.compact().getLong(4 * count)));
        }
        return hash + ByteBuffer.allocateDirect(100).getInt(90);
    }

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    static Object base64(Base64.Encoder encoder, Base64.Decoder decoder) {
        StringBuilder outcomes = new StringBuilder();
        for (int length = 0; length < 260; length += 13) {
            byte[] digits = encoder.encode(bytes(length)), decoded = new byte[length + 70];
            outcomes.append(Arrays.hashCode(digits)).append(Arrays.equals(decoder.decode(digits), bytes(length)));
            try {
                digits[digits.length * 2 / 3] = (byte) (length % 2 == 0 ? '*' : 'A' + 128);
                outcomes.append(decoder.decode(digits, decoded));
            } catch (RuntimeException e) {
                outcomes.append(e.getClass());
            }
            outcomes.append(Arrays.hashCode(decoded));
        }
        return outcomes.toString().hashCode();
    }

    public static void main(String[] args) {
        for (int length : new int[] {0, 1, 3, 4, 7, 8, 9, 16, 17, 33, 64, 150}) {
            hot("texts of " + length, () -> all(texts(length, 'a', '\0'), texts(length, 'a', '\u00ff'), texts(length, 'a', '\u4e61'),
                    texts(length, '\u0430', '\uff30')));
        }
        for (int length : new int[] {2, 17, 70}) {
            hot("UTF-8 of " + length, () -> all(utf8("\0\u007f\u0080\u07ff\u0800\ud7ff\ue000\uffff", length),
                    utf8("\u4e2d\u6587", length), utf8("a\ud83d\ude00", length)));
        }
        ByteBuffer direct = ByteBuffer.allocateDirect(1000);
        hot("copies", ArrayKernels::copies);
        hot("buffers", () -> {
            direct.clear();
            return buffers(direct.put(new byte[1000]));
        });
        hot("Base64", () -> base64(Base64.getEncoder(), Base64.getDecoder()));
        hot("Base64 for URLs", () -> base64(Base64.getUrlEncoder().withoutPadding(), Base64.getUrlDecoder()));
        hot("Base64 in lines", () -> base64(Base64.getMimeEncoder(), Base64.getMimeDecoder()));
        heat(60);
        hot("bounds", () -> all(copy(0, 1, 3), copy(4, 4, 0), copy(5, 0, 0), copy(2, 0, 3), copy(0, 2, 3), copy(-1, 0, 1),
                copy(0, 0, -1), copy(1, 1, Integer.MAX_VALUE)));
        for (int length : new int[] {0, 2, 17, 50}) {
            hot("sort " + length, () -> sort(length, -1));
        }
        heat(600);
        for (int length : new int[] {129, 257, 1500}) {
            hot("sort " + length, () -> all(sort(length, -1), sort(length, 0x8001_8000_8001L), sort(length, 0)));
        }
        heat(20);
    }
}
