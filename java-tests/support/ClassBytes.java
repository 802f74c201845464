package support;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Writes a class file on any JDK, and checks nothing. Its methods have no stack maps, so they must not branch. */
public final class ClassBytes {
    public static final int PUBLIC = 1, PRIVATE = 2, PROTECTED = 4, STATIC = 8, INTERFACE = 0x600;
    public static final int ACONST_NULL = 0x01, LDC = 0x12, ALOAD_0 = 0x2a, ARETURN = 0xb0, RETURN = 0xb1,
        INVOKESPECIAL = 0xb7, INVOKEDYNAMIC = 0xba;

    private final Map<String, Integer> indices = new HashMap<>();
    private final ByteArrayOutputStream pool = new ByteArrayOutputStream();
    private final List<byte[]> interfaces = new ArrayList<>(), fields = new ArrayList<>(), methods = new ArrayList<>(),
        attributes = new ArrayList<>();
    private final int version;
    private final byte[] header;

    public ClassBytes(int version, int access, String name, String superclass, String... interfaceNames) {
        this.version = version;
        header = shorts(access, type(name), type(superclass));
        for (String each : interfaceNames) {
            interfaces.add(shorts(type(each)));
        }
    }

    public int text(String text) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            new DataOutputStream(bytes).writeUTF(text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return constant(1, bytes.toByteArray());
    }

    public int type(String name) {
        return constant(7, shorts(text(name)));
    }

    public int string(String text) {
        return constant(8, shorts(text(text)));
    }

    public int nameAndType(String name, String descriptor) {
        return constant(12, shorts(text(name), text(descriptor)));
    }

    public int methodRef(String owner, String name, String descriptor) {
        return constant(10, shorts(type(owner), nameAndType(name, descriptor)));
    }

    public int staticHandle(String owner, String name, String descriptor) {
        return constant(15, join(new byte[] {6}, shorts(methodRef(owner, name, descriptor))));
    }

    /** The index of a constant that takes one slot. */
    public int constant(int tag, byte[] content) {
        return indices.computeIfAbsent(tag + java.util.Arrays.toString(content), key -> {
            pool.write(tag);
            pool.writeBytes(content);
            return indices.size() + 1;
        });
    }

    public ClassBytes field(String name, String descriptor) {
        fields.add(shorts(0, text(name), text(descriptor), 0));
        return this;
    }

    /** Each of `code` is one byte. */
    public ClassBytes method(int access, String name, String descriptor, int... code) {
        byte[] bytecode = new byte[code.length];
        for (int i = 0; i < code.length; i++) {
            bytecode[i] = (byte) code[i];
        }
        byte[] body = join(shorts(4, 4, 0, code.length), bytecode, shorts(0, 0));
        methods.add(join(shorts(access, text(name), text(descriptor), 1, text("Code"), 0, body.length), body));
        return this;
    }

    public ClassBytes constructor(String superclass) {
        return method(PUBLIC, "<init>", "()V", ALOAD_0, INVOKESPECIAL, 0, methodRef(superclass, "<init>", "()V"), RETURN);
    }

    /** Adds an attribute of the class, which consists of 16-bit numbers. */
    public ClassBytes attribute(String name, int... content) {
        attributes.add(join(shorts(text(name), 0, 2 * content.length), shorts(content)));
        return this;
    }

    public byte[] bytes() {
        return join(shorts(0xcafe, 0xbabe, 0, version, indices.size() + 1), pool.toByteArray(), header,
            table(interfaces), table(fields), table(methods), table(attributes));
    }

    public static byte[] shorts(int... values) {
        java.nio.ByteBuffer buffer = java.nio.ByteBuffer.allocate(2 * values.length);
        for (int value : values) {
            buffer.putShort((short) value);
        }
        return buffer.array();
    }

    private static byte[] table(List<byte[]> items) {
        return join(shorts(items.size()), join(items.toArray(new byte[0][])));
    }

    private static byte[] join(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        for (byte[] part : parts) {
            all.writeBytes(part);
        }
        return all.toByteArray();
    }
}
