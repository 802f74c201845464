import static java.nio.charset.StandardCharsets.*;
import static support.Check.*;

import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Random;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** The library methods that compiled code replaces give what their Java bodies give in the interpreter. */
public class Kernels {
    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    static Object text(String s, String t) {
        char[] chars = s.toCharArray();
        return all(new String(chars).hashCode(), s.equals(t), s.compareTo(t), t.compareTo(s), s.indexOf('q'), s.indexOf('é', 3),
                s.indexOf('中'), s.indexOf("pqr"), s.indexOf("ab", 40), s.indexOf("", 2), s.charAt(s.length() / 2) + 0,
                Arrays.hashCode(chars), Arrays.mismatch(chars, t.toCharArray()), Arrays.equals(chars, t.toCharArray()),
                Arrays.hashCode(s.getBytes(UTF_8)), Arrays.hashCode(s.getBytes(ISO_8859_1)), Arrays.hashCode(s.getBytes(US_ASCII)),
                new String(s.getBytes(UTF_8), UTF_8).equals(s), (s + '中').substring(0, s.length()).equals(s),
                ISO_8859_1.encode(s).hashCode());
    }

    static Object sums(byte[] data) throws Exception {
        CRC32 crc = new CRC32();
        CRC32C castagnoli = new CRC32C();
        crc.update(data, 1, data.length - 1);
        crc.update(200);
        castagnoli.update(data, 1, data.length - 1);
        castagnoli.update(data);
        int digests = 0;
        for (String name : new String[] {"SHA-1", "SHA-256", "SHA-384"}) {
            digests = digests * 31 + Arrays.hashCode(MessageDigest.getInstance(name).digest(data));
        }
        return all(crc.getValue(), castagnoli.getValue(), digests);
    }

    static Object ciphers(byte[] data, int keyLength) throws Exception {
        SecretKeySpec key = new SecretKeySpec(bytes(keyLength), "AES");
        Cipher gcm = Cipher.getInstance("AES/GCM/NoPadding"), counter = Cipher.getInstance("AES/CTR/NoPadding");
        Cipher blocks = Cipher.getInstance("AES/ECB/PKCS5Padding");
        byte[] nearOverflow = new byte[16];
        Arrays.fill(nearOverflow, (byte) -1);
        gcm.init(Cipher.ENCRYPT_MODE, key, new GCMParameterSpec(128, bytes(12)));
        gcm.updateAAD(bytes(21));
        counter.init(Cipher.ENCRYPT_MODE, key, new IvParameterSpec(nearOverflow));
        byte[] sealed = gcm.doFinal(data), start = counter.update(data, 0, 5), rest = counter.doFinal(data);
        blocks.init(Cipher.ENCRYPT_MODE, key);
        byte[] encrypted = blocks.doFinal(data);
        blocks.init(Cipher.DECRYPT_MODE, key);
        return all(Arrays.deepHashCode(all(sealed, start, rest, encrypted)), Arrays.equals(blocks.doFinal(encrypted), data));
    }

    static Object copy(Object[] from, int count) {
        String[] to = new String[3];
        try {
            System.arraycopy(from, 0, to, 0, count);
            return to;
        } catch (RuntimeException e) {
            return all(to, e.toString());
        }
    }

    public static void main(String[] args) {
        String ascii = "abcdefghijklmnopqrstuvwxyz".repeat(3);
        String[] texts = {"q", ascii, ascii + "a", ascii.replace('y', 'é'), ascii + "中文", ascii.replace('r', '中'), "ÿ"};
        for (int i = 0; i < texts.length; i++) {
            String s = texts[i], t = texts[(i + 1) % texts.length];
            hot("text " + i, () -> text(s, t));
        }
        for (Class<?> type : new Class<?>[] {Object.class, Thread.State.class, Statement.class, int.class, Kernels[].class}) {
            hot("class " + type, () -> all(type.getModifiers(), type.getSuperclass(), Long.class.getSuperclass(), Long.class.getModifiers()));
        }
        hot("copy", () -> copy(all("a", null, "c"), 3));
        hot("copy up to a misfit", () -> copy(all("a", 2, "c"), 3));
        hot("copy too many", () -> copy(all("a"), 2));
        hot("null arrays", () -> all(Arrays.hashCode((int[]) null), Arrays.equals(null, bytes(1)), Arrays.hashCode(new short[] {-3, 4})));
        hot("exact powers", () -> all(Math.pow(2, 10), Math.pow(-1, Double.NaN), Math.pow(1, 1 / 0.0), Math.pow(Double.NaN, 0),
                Math.log10(1e15), Math.exp(0), Math.log(-1), Math.sin(-0.0), Math.cos(0), Math.tan(1 / 0.0)));
        heat(1500);
        for (int length : new int[] {7, 64, 333}) {
            byte[] data = bytes(length);
            hot("sums " + length, () -> sums(data));
            hot("ciphers " + length, () -> ciphers(data, 16 + length % 3 * 8));
            BigInteger x = new BigInteger(1, data), modulus = new BigInteger(1, bytes(length % 50 + 9)).setBit(0);
            hot("numbers " + length, () -> all(x.multiply(modulus).hashCode(), x.pow(2).hashCode(), x.modPow(BigInteger.valueOf(77), modulus)));
        }
        heat(400);
    }
}
