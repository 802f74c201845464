// jdks: 25
// modes: default comp
import static support.Check.*;

import java.security.*;
import java.security.spec.NamedParameterSpec;
import java.util.Arrays;
import javax.crypto.KEM;

/** ML-KEM and ML-DSA make the same keys, secrets and signatures when their polynomials' arithmetic is compiled. */
public class LatticeKernels {
    static SecureRandom random() throws Exception {
        SecureRandom random = SecureRandom.getInstance("SHA1PRNG");
        random.setSeed(1);
        return random;
    }

    static KeyPair keys(NamedParameterSpec parameters, SecureRandom random) throws Exception {
        KeyPairGenerator generator = KeyPairGenerator.getInstance(parameters.getName());
        generator.initialize(parameters, random);
        return generator.generateKeyPair();
    }

    static int exchange(NamedParameterSpec parameters, SecureRandom random) throws Exception {
        KeyPair keys = keys(parameters, random);
        KEM kem = KEM.getInstance("ML-KEM");
        byte[] message = kem.newEncapsulator(keys.getPublic(), random).encapsulate().encapsulation();
        byte[] secret = kem.newDecapsulator(keys.getPrivate()).decapsulate(message).getEncoded();
        return Arrays.deepHashCode(all(keys.getPublic().getEncoded(), message, secret));
    }

    static int sign(NamedParameterSpec parameters, SecureRandom random) throws Exception {
        KeyPair keys = keys(parameters, random);
        Signature signature = Signature.getInstance("ML-DSA");
        signature.initSign(keys.getPrivate(), random);
        byte[] signed = signature.sign();
        signature.initVerify(keys.getPublic());
        return Arrays.deepHashCode(all(keys.getPublic().getEncoded(), signed, signature.verify(signed)));
    }

    public static void main(String[] args) throws Exception {
        SecureRandom random = random();
        for (int round = 0; round < 8; round++) {
            int hash = 0;
            for (int i = 0; i < 10; i++) {
                hash = 31 * hash + exchange(NamedParameterSpec.ML_KEM_512, random);
                hash = 31 * hash + exchange(NamedParameterSpec.ML_KEM_1024, random);
                hash = 31 * hash + sign(i % 2 == 0 ? NamedParameterSpec.ML_DSA_44 : NamedParameterSpec.ML_DSA_87, random);
            }
            System.out.println(hash);
            letCompilerFinish();
        }
    }
}
