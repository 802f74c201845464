// jdks: 8 11 17 21 25
// modes: default comp gc-stress
// vm-options: -Xbatch -XX:CompileThreshold=50
import static support.Check.*;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.*;
import java.security.spec.AlgorithmParameterSpec;
import java.util.Arrays;
import java.util.Random;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

/** Ciphers, digests, checksums and big numbers, at lengths around those of the vectors that compiled code uses. */
public class CryptoKernels {
    static final int[] LENGTHS = {0, 1, 15, 16, 17, 63, 64, 65, 127, 129, 255, 256, 272, 511, 513, 1023, 1024, 1100, 2500};
    static final byte[] DATA = bytes(2600);

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    /** Converts the text in place, in three pieces. */
    static byte[] convert(Cipher cipher, byte[] text, int cut) throws Exception {
        byte[] buffer = Arrays.copyOf(text, text.length + 48);
        int first = Math.min(cut, text.length), second = (first + text.length) / 2;
        int done = cipher.update(buffer, 0, first, buffer, 0);
        done += cipher.update(buffer, first, second - first, buffer, done);
        done += cipher.doFinal(buffer, second, text.length - second, buffer, done);
        return Arrays.copyOf(buffer, done);
    }

    static int cipher(String name, int keyLength, AlgorithmParameterSpec parameters) throws Exception {
        SecretKeySpec key = new SecretKeySpec(bytes(keyLength), name.split("[-/]")[0]);
        int hash = 0;
        for (int length : LENGTHS) {
            Cipher encrypter = Cipher.getInstance(name), decrypter = Cipher.getInstance(name);
            encrypter.init(Cipher.ENCRYPT_MODE, key, parameters);
            decrypter.init(Cipher.DECRYPT_MODE, key, parameters);
            byte[] text = Arrays.copyOf(DATA, length), encrypted = convert(encrypter, text, length % 37);
            if (!Arrays.equals(convert(decrypter, encrypted, length % 5 * 16), text)) {
                throw new AssertionError(length);
            }
            hash = 31 * hash + Arrays.hashCode(encrypted);
        }
        return hash;
    }

    static Object digest(String name) throws Exception {
        MessageDigest digest = MessageDigest.getInstance(name);
        for (int length : LENGTHS) {
            digest.update(DATA, length % 7, length);
        }
        return digest.digest();
    }

    static Object checksum(Checksum sum) throws Exception {
        ByteBuffer direct = ByteBuffer.allocateDirect(DATA.length).put(DATA);
        for (int length : LENGTHS) {
            sum.update(DATA, length % 7, length);
            sum.update(length);
            direct.limit(length + 3).position(3);
            if (sum instanceof Adler32) {
                ((Adler32) sum).update(direct);
            } else if (sum instanceof CRC32) {
                ((CRC32) sum).update(direct);
            } else {
                Checksum.class.getMethod("update", ByteBuffer.class).invoke(sum, direct);
            }
        }
        return sum.getValue();
    }

    static Object numbers(int bits) {
        Random random = new Random(bits);
        BigInteger ones = BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE), exponent = BigInteger.valueOf(0x2b7);
        BigInteger x = new BigInteger(bits, random), y = new BigInteger(bits / 2 + 3, random).setBit(0);
        BigInteger[] results = {x.multiply(y), x.pow(2), ones.pow(2), ones.multiply(ones.negate()), x.divide(y), x.mod(y),
            ones.pow(2).mod(ones.shiftRight(5)), y.modPow(exponent, x.setBit(0)), ones.clearBit(1).modPow(exponent, ones),
            x.shiftLeft(bits % 31 + 1), x.shiftRight(bits % 29 + 1), x.negate().shiftRight(45), x.gcd(y.shiftRight(bits / 3))};
        return Arrays.hashCode(results);
    }

    /** Signatures are random, but the keys are not. */
    static Object curve() throws Exception {
        SecureRandom random = SecureRandom.getInstance("SHA1PRNG");
        random.setSeed(1);
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(256, random);
        KeyPair keys = generator.generateKeyPair();
        Signature signature = Signature.getInstance("SHA256withECDSA");
        signature.initSign(keys.getPrivate());
        byte[] signed = signature.sign();
        signature.initVerify(keys.getPublic());
        return all(Arrays.hashCode(keys.getPublic().getEncoded()), signature.verify(signed));
    }

    public static void main(String[] args) throws Exception {
        boolean isOld = System.getProperty("java.version").startsWith("1.");
        byte[] nearCarry = bytes(16);
        Arrays.fill(nearCarry, 7, 16, (byte) -1);
        nearCarry[15] = -40;
        hot("ECB", () -> cipher("AES/ECB/PKCS5Padding", 24, null));
        hot("CBC", () -> cipher("AES/CBC/PKCS5Padding", 32, new IvParameterSpec(bytes(16))));
        hot("CTR", () -> cipher("AES/CTR/NoPadding", 16, new IvParameterSpec(nearCarry)));
        hot("GCM", () -> cipher("AES/GCM/NoPadding", 16, new GCMParameterSpec(128, bytes(12))));
        hot("Adler-32", () -> checksum(new Adler32()));
        hot("CRC-32", () -> checksum(new CRC32()));
        for (String name : new String[] {"MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-512"}) {
            hot(name, () -> digest(name));
        }
        if (!isOld) {
            hot("ChaCha20-Poly1305", () -> cipher("ChaCha20-Poly1305", 32, new IvParameterSpec(bytes(12))));
            hot("CRC-32C", () -> checksum((Checksum) Class.forName("java.util.zip.CRC32C").getConstructor().newInstance()));
            hot("SHA3-224", () -> digest("SHA3-224"));
            hot("SHA3-512", () -> digest("SHA3-512"));
        }
        heat(40);
        // These reach the same calls, but have no kernel.
        hot("DES", () -> cipher("DES/CBC/PKCS5Padding", 8, new IvParameterSpec(bytes(8))));
        hot("MD2", () -> MessageDigest.getInstance("MD2").digest(bytes(100)));
        for (int bits : new int[] {40, 97, 256, 640, 700, 832, 1024, 1664, 2048, 2500, 4096, 4400}) {
            hot(bits + " bits", () -> numbers(bits));
        }
        heat(10);
        hot("P-256", CryptoKernels::curve);
        heat(2);
    }
}
