import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;

public class Many extends ClassLoader {
    static Many loader;

    static class Slow {
        static {
            try {
                Thread.sleep(1000);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }

    static class Broken {
        static final int VALUE = Integer.parseInt("</script><img src=x>");
    }

    Many() { super("</script><iframe>", Many.class.getClassLoader()); }

    void define(String name) throws IOException {
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        out.writeLong(0xCAFEBABE_0000_0034L);
        out.writeShort(5);
        int index = 1;
        for (String text : new String[] {name, "java/lang/Object"}) {
            out.write(1);
            out.writeUTF(text);
            out.write(new byte[] {7, 0, (byte) index});
            index += 2;
        }
        out.write(new byte[] {0, 0x21, 0, 2, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0});
        defineClass(null, bytes.toByteArray(), 0, bytes.size());
    }

    public static void main(String[] args) throws Exception {
        loader = new Many();
        for (int i = 0; i < 30_000; i++) loader.define("Generated" + i);
        loader.define("<img src=x onerror=\"with(document)title='owned'\"><!--<script>&amp");
        new Slow();
        try {
            new Broken();
        } catch (ExceptionInInitializerError expected) {
            System.exit(0);
        }
    }
}
