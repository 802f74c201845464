import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.TreeMap;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/** Inflating in pieces, between arrays and direct buffers, with dictionaries and from damaged input. */
public class Inflating {
    static final byte[] DICTIONARY = "abcabcabd".getBytes();

    public static void main(String[] args) throws Exception {
        Random random = new Random(1);
        TreeMap<String, Integer> outcomes = new TreeMap<>();
        for (int round = 0; round < 300; round++) {
            byte[] plain = new byte[random.nextInt(1 << random.nextInt(17))];
            for (int i = 0; i < plain.length; i++) plain[i] = (byte) ('a' + random.nextInt(1 + round % 20));
            boolean isBare = round % 3 == 0;
            Deflater deflater = new Deflater(round % 10, isBare);
            if (round % 3 == 1) deflater.setDictionary(DICTIONARY);
            deflater.setInput(plain);
            deflater.finish();
            byte[] packed = new byte[plain.length * 2 + 100];
            packed = Arrays.copyOf(packed, deflater.deflate(packed) + 3);

            Inflater inflater = new Inflater(isBare);
            outcomes.merge(inflate(inflater, packed, plain, round, random), 1, Integer::sum);
            inflater.reset();
            packed[random.nextInt(Math.min(packed.length, 1 << random.nextInt(12)))] ^= 1 << random.nextInt(8);
            outcomes.merge("damaged: " + inflate(inflater, packed, plain, round, new Random(round)), 1, Integer::sum);
            inflater.end();
        }
        outcomes.forEach((outcome, count) -> System.out.println(count + " " + outcome));
    }

    static String inflate(Inflater inflater, byte[] packed, byte[] plain, int round, Random random) {
        ByteBuffer input = buffer(packed.length, round % 2 == 0).put(packed).limit(0);
        ByteBuffer output = buffer(plain.length + 1000, round % 4 < 2).limit(0);
        Random steps = new Random(random.nextLong());
        inflater.setInput(input);
        try {
            for (int idle = 0; !inflater.finished(); ) {
                input.limit(Math.min(input.capacity(), input.limit() + steps.nextInt(700)));
                output.limit(Math.min(output.capacity(), output.limit() + steps.nextInt(3000)));
                if (inflater.inflate(output) == 0 && ++idle > 1000) return "unfinished";
                if (inflater.needsDictionary() && round % 2 == 0) inflater.setDictionary(DICTIONARY);
                else if (inflater.needsDictionary()) inflater.setDictionary(buffer(9, true).put(DICTIONARY).flip());
            }
        } catch (DataFormatException e) {
            return e + (inflater.getBytesWritten() == output.position() ? "" : ", miscounted");
        } catch (IllegalArgumentException e) {
            return "wrong dictionary";
        }
        java.util.zip.Adler32 sum = new java.util.zip.Adler32();
        sum.update(plain);
        return "same " + output.flip().equals(ByteBuffer.wrap(plain)) + ", read all "
                + (inflater.getBytesRead() == packed.length - 3) + ", sum " + (round % 3 == 0 || inflater.getAdler() == (int) sum.getValue());
    }

    static ByteBuffer buffer(int size, boolean isDirect) {
        return isDirect ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
    }
}
