// javac-options: --add-modules jdk.incubator.vector
// vm-options: --add-modules jdk.incubator.vector
import java.util.Arrays;
import java.util.function.ToDoubleBiFunction;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/** The distances of a vector search, in plain loops and with the Vector API. An operation is one dimension of one pair. */
public class Similarity {
    private static final int DOCUMENTS = 64, SMALL = 100, LARGE = 1536;
    private static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_PREFERRED;

    static double cosine(float[] a, float[] b) {
        float dot = 0, squaresOfA = 0, squaresOfB = 0;
        for (int i = 0; i < a.length; i++) {
            dot += a[i] * b[i];
            squaresOfA += a[i] * a[i];
            squaresOfB += b[i] * b[i];
        }
        return dot / Math.sqrt((double) squaresOfA * squaresOfB);
    }

    /** Two sums hide the latency of the additions, and masks take the tail. */
    static double squareDistanceInLanes(float[] a, float[] b) {
        FloatVector even = FloatVector.zero(FLOATS), odd = even;
        int lanes = FLOATS.length(), i = 0;
        for (; i + 2 * lanes <= a.length; i += 2 * lanes) {
            FloatVector first = FloatVector.fromArray(FLOATS, a, i).sub(FloatVector.fromArray(FLOATS, b, i));
            FloatVector second = FloatVector.fromArray(FLOATS, a, i + lanes).sub(FloatVector.fromArray(FLOATS, b, i + lanes));
            even = first.fma(first, even);
            odd = second.fma(second, odd);
        }
        for (; i < a.length; i += lanes) {
            VectorMask<Float> inside = FLOATS.indexInRange(i, a.length);
            FloatVector rest = FloatVector.fromArray(FLOATS, a, i, inside).sub(FloatVector.fromArray(FLOATS, b, i, inside));
            even = rest.fma(rest, even);
        }
        return even.add(odd).reduceLanes(VectorOperators.ADD);
    }

    static double quantisedDistance(byte[] a, byte[] b) {
        int sum = 0;
        for (int i = 0; i < a.length; i++) {
            int difference = a[i] - b[i];
            sum += difference * difference;
        }
        return sum;
    }

    static double quantisedDotInLanes(byte[] a, byte[] b) {
        IntVector sums = IntVector.zero(IntVector.SPECIES_256);
        int i = 0;
        for (; i < ByteVector.SPECIES_64.loopBound(a.length); i += ByteVector.SPECIES_64.length()) {
            var left = ByteVector.fromArray(ByteVector.SPECIES_64, a, i).convertShape(VectorOperators.B2I, IntVector.SPECIES_256, 0);
            var right = ByteVector.fromArray(ByteVector.SPECIES_64, b, i).convertShape(VectorOperators.B2I, IntVector.SPECIES_256, 0);
            sums = sums.add(left.mul(right));
        }
        int sum = sums.reduceLanes(VectorOperators.ADD);
        for (; i < a.length; i++) sum += a[i] * b[i];
        return sum;
    }

    /** Scores every document against the first. */
    static <T> long score(T[] documents, ToDoubleBiFunction<T, T> measure) {
        double total = 0;
        for (T document : documents) total += measure.applyAsDouble(documents[0], document);
        return Double.doubleToLongBits(total);
    }

    public static void main(String[] args) throws Throwable {
        Harness harness = new Harness(args);
        float[][] small = new float[DOCUMENTS][], large = new float[DOCUMENTS][];
        byte[][] smallBytes = new byte[DOCUMENTS][], largeBytes = new byte[DOCUMENTS][];
        Arrays.setAll(small, i -> Harness.floats(i, SMALL));
        Arrays.setAll(large, i -> Harness.floats(i, LARGE));
        Arrays.setAll(smallBytes, i -> Harness.bytes(i, SMALL));
        Arrays.setAll(largeBytes, i -> Harness.bytes(i, LARGE));

        harness.time("cosine", DOCUMENTS * LARGE, () -> score(large, Similarity::cosine));
        harness.time("quantisedSmall", DOCUMENTS * SMALL, () -> score(smallBytes, Similarity::quantisedDistance));
        harness.time("quantisedLarge", DOCUMENTS * LARGE, () -> score(largeBytes, Similarity::quantisedDistance));
        harness.time("floatLanesSmall", DOCUMENTS * SMALL, () -> score(small, Similarity::squareDistanceInLanes));
        harness.time("floatLanesLarge", DOCUMENTS * LARGE, () -> score(large, Similarity::squareDistanceInLanes));
        harness.time("byteLanes", DOCUMENTS * LARGE, () -> score(largeBytes, Similarity::quantisedDotInLanes));
    }
}
