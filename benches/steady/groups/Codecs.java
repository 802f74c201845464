import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Compression, hashing and wire formats. An operation is one plain byte, or one number. */
public class Codecs {
    private static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final int SHORTEST_MATCH = 4;

    /** A cursor over bytes, with numbers of seven bits to a byte. */
    static final class Wire {
        final byte[] bytes;
        int at;

        Wire(byte[] bytes) {
            this.bytes = bytes;
        }

        void write(long value) {
            for (; (value & ~0x7fL) != 0; value >>>= 7) bytes[at++] = (byte) (value | 0x80);
            bytes[at++] = (byte) value;
        }

        long read() {
            long value = 0;
            for (int shift = 0; shift < 64; shift += 7) {
                byte b = bytes[at++];
                value |= (long) (b & 0x7f) << shift;
                if (b >= 0) return value;
            }
            throw new IllegalStateException("a number is too long");
        }
    }

    static long varints(long[] values, byte[] buffer) {
        Wire out = new Wire(buffer), in = new Wire(buffer);
        for (long value : values) out.write(value << 1 ^ value >> 63);
        long total = 0;
        while (in.at < out.at) {
            long zigzag = in.read();
            total += zigzag >>> 1 ^ -(zigzag & 1);
        }
        return total;
    }

    /** Writes runs of literals, each followed by a match that a hash table of four-byte prefixes has found. */
    static int compress(byte[] plain, int[] table, byte[] packed) {
        Arrays.fill(table, 0);
        Wire out = new Wire(packed);
        int literals = 0;
        for (int at = 1; at < plain.length - 16; ) {
            int prefix = (int) INTS.get(plain, at), slot = prefix * 0x9e3779b1 >>> 20 & table.length - 1, earlier = table[slot];
            table[slot] = at;
            if ((int) INTS.get(plain, earlier) != prefix) {
                at++;
                continue;
            }
            int length = SHORTEST_MATCH;
            while (at + length < plain.length - 8) {
                long difference = (long) LONGS.get(plain, at + length) ^ (long) LONGS.get(plain, earlier + length);
                length += Long.numberOfTrailingZeros(difference) >>> 3;
                if (difference != 0) break;
            }
            writeLiterals(plain, literals, at, out);
            out.write(length);
            out.write(at - earlier);
            literals = at += length;
        }
        writeLiterals(plain, literals, plain.length, out);
        out.write(0);
        return out.at;
    }

    private static void writeLiterals(byte[] plain, int from, int to, Wire out) {
        out.write(to - from);
        System.arraycopy(plain, from, out.bytes, out.at, to - from);
        out.at += to - from;
    }

    static void decompress(byte[] packed, byte[] plain) {
        Wire in = new Wire(packed);
        for (int at = 0; ; ) {
            int literals = (int) in.read();
            System.arraycopy(packed, in.at, plain, at, literals);
            in.at += literals;
            at += literals;
            int length = (int) in.read();
            if (length == 0) return;
            int from = at - (int) in.read();
            for (int i = 0; i < length; i++) plain[at + i] = plain[from + i];
            at += length;
        }
    }

    /** The number of code points, or -1 if the bytes are not UTF-8. */
    static int validateUtf8(byte[] text) {
        int points = 0;
        for (int at = 0; at < text.length; points++) {
            while (at + 8 < text.length && ((long) LONGS.get(text, at) & 0x8080_8080_8080_8080L) == 0) {
                at += 8;
                points += 8;
            }
            int first = text[at++];
            if (first >= 0) continue;
            int following = Integer.numberOfLeadingZeros(~first << 24) - 1, point = first & 0x3f >> following;
            if (following < 1 || following > 3 || at + following > text.length) return -1;
            for (int i = 0; i < following; i++) {
                if ((text[at] & 0xc0) != 0x80) return -1;
                point = point << 6 | text[at++] & 0x3f;
            }
            int lowest = following == 1 ? 0x80 : following == 2 ? 0x800 : 0x10000;
            if (point < lowest || point > 0x10ffff || point >= 0xd800 && point < 0xe000) return -1;
        }
        return points;
    }

    /** Unpacks gaps of a fixed number of bits, and adds them up, as a list of postings is read. */
    static void unpack(long[] words, int bits, int[] out) {
        long mask = (1L << bits) - 1;
        for (int i = 0; i < out.length; i++) {
            int position = i * bits, word = position >>> 6, shift = position & 63;
            out[i] = (int) ((words[word] >>> shift | words[word + 1] << 1 << 63 - shift) & mask);
        }
        for (int i = 1; i < out.length; i++) out[i] += out[i - 1];
    }

    /** A hash of multiplications and rotations, in four lanes and then byte by byte. */
    static long hash(byte[] bytes, int from, int to) {
        long a = 1, b = 2, c = 3, d = 4;
        for (; from + 32 <= to; from += 32) {
            a = round(a, (long) LONGS.get(bytes, from));
            b = round(b, (long) LONGS.get(bytes, from + 8));
            c = round(c, (long) LONGS.get(bytes, from + 16));
            d = round(d, (long) LONGS.get(bytes, from + 24));
        }
        long hash = a + Long.rotateLeft(b, 9) + Long.rotateLeft(c, 21) + Long.rotateLeft(d, 40);
        for (; from + 8 <= to; from += 8) hash = round(hash, (long) LONGS.get(bytes, from));
        for (; from < to; from++) hash = round(hash, bytes[from]);
        return hash ^ hash >>> 29;
    }

    private static long round(long state, long input) {
        return Long.rotateLeft(state + input * 0x2545_f491_4f6c_dd1dL, 27) * 0x9e37_79b9_7f4a_7c15L;
    }

    static long hashKeys(byte[] bytes, int keyLength) {
        long total = 0;
        for (int at = 0; at + keyLength <= bytes.length; at += keyLength) total += hash(bytes, at, at + keyLength);
        return total;
    }

    static byte[] prose(int words) {
        String[] latin = Harness.words(1, 400, 'a'), greek = Harness.words(2, 30, '\u03b1'), kana = Harness.words(3, 10, '\u3041');
        StringBuilder text = new StringBuilder();
        for (int choice : Harness.ints(4, words, 440)) {
            text.append(choice < 400 ? latin[choice * choice / 400] : choice < 430 ? greek[choice - 400] : kana[choice - 430]).append(' ');
        }
        return text.toString().getBytes(StandardCharsets.UTF_8);
    }

    public static void main(String[] args) throws Throwable {
        Harness harness = new Harness(args);
        byte[] small = prose(100), large = prose(100_000), packed = new byte[2 * large.length], scratch = packed.clone(), unpacked = new byte[large.length];
        int[] table = new int[4096], smallTable = new int[256], postings = new int[128];
        compress(large, table, packed);
        long[] words = Harness.longs(5, 4096), numbers = Arrays.stream(words).map(word -> word >> (word & 63 | 32)).toArray();

        harness.time("compressSmall", small.length, () -> compress(small, smallTable, scratch));
        harness.time("compressLarge", large.length, () -> compress(large, table, scratch));
        harness.time("decompress", large.length, () -> decompress(packed, unpacked), () -> Arrays.mismatch(large, unpacked));
        harness.time("varints", numbers.length, () -> varints(numbers, scratch));
        harness.time("validateUtf8", large.length, () -> validateUtf8(large));
        harness.time("unpackBits", postings.length, () -> unpack(words, 11, postings), () -> Arrays.hashCode(postings));
        harness.time("hashSmall", large.length, () -> hashKeys(large, 19));
        harness.time("hashLarge", large.length, () -> hashKeys(large, 16_384));
    }
}
