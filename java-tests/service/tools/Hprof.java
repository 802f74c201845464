import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;

/** Reads a heap dump strictly: every record must be well formed, and every reference must lead somewhere. */
class Hprof {
    record Field(String name, int type) {}

    record Type(long parent, List<Field> fields, Map<String, Long> statics) {}

    record Instance(long type, ByteBuffer values) {}

    private static final int REFERENCE = 2;
    private static final int[] SIZES = {0, 0, 8, 0, 1, 2, 4, 8, 1, 2, 4, 8};

    private final ByteBuffer in;
    private final Map<Long, String> names = new HashMap<>(), frames = new HashMap<>();
    private final Map<Integer, String> serials = new HashMap<>();
    private final Map<Integer, List<String>> traces = new HashMap<>(), stacks = new HashMap<>();
    private final Map<String, Long> classes = new HashMap<>();
    private final Map<Long, Type> types = new HashMap<>();
    private final Map<Long, Instance> instances = new HashMap<>();
    private final Map<Long, long[]> arrays = new HashMap<>();
    private final List<Long> references = new ArrayList<>();
    private final Map<Long, int[]> frameRoots = new HashMap<>();

    Hprof(Path path) throws IOException {
        in = ByteBuffer.wrap(Files.readAllBytes(path));
        require(text(19).equals("JAVA PROFILE 1.0.2\0") && in.getInt() == 8, "the header");
        in.getLong();
        int tag = 0;
        while (in.hasRemaining()) {
            tag = in.get();
            in.getInt();
            int length = in.getInt(), end = in.position() + length;
            record(tag, end);
            require(in.position() == end, "the length of a record " + tag);
        }
        require(tag == 0x2c, "the last record");
        for (long id : instances.keySet()) {
            fields(id, references);
        }
    }

    /** How many references lead nowhere. */
    long dangling() {
        return references.stream()
                .filter(id -> id != 0 && !types.containsKey(id) && !instances.containsKey(id) && !arrays.containsKey(id))
                .count();
    }

    Map<String, Long> statics(String name) {
        return types.get(classes.get(name)).statics();
    }

    long[] array(long id) {
        return arrays.get(id);
    }

    List<Long> instancesOf(String name) {
        long type = classes.get(name);
        return instances.keySet().stream().filter(id -> instances.get(id).type() == type).toList();
    }

    Map<String, Long> fields(long id) {
        return fields(id, new ArrayList<>());
    }

    /** The frame that holds an object. */
    String holder(long id) {
        return stacks.get(frameRoots.get(id)[0]).get(frameRoots.get(id)[1]);
    }

    private Map<String, Long> fields(long id, List<Long> found) {
        ByteBuffer values = instances.get(id).values().duplicate();
        Map<String, Long> result = new TreeMap<>();
        for (long type = instances.get(id).type(); type != 0; type = types.get(type).parent()) {
            for (Field field : types.get(type).fields()) {
                result.putIfAbsent(field.name(), value(values, field.type(), found));
            }
        }
        require(!values.hasRemaining(), "the size of an instance");
        return result;
    }

    private void record(int tag, int end) {
        switch (tag) {
            case 0x01 -> names.put(in.getLong(), text(end - in.position()));
            case 0x02 -> {
                int serial = in.getInt();
                long id = reference();
                in.getInt();
                serials.put(serial, name());
                classes.put(serials.get(serial), id);
            }
            case 0x04 -> {
                long id = in.getLong();
                String method = name(), descriptor = name(), file = names.get(in.getLong());
                frames.put(id, serials.get(in.getInt()) + "." + method + descriptor + " in " + file);
                in.getInt();
            }
            case 0x05 -> {
                List<String> trace = new ArrayList<>();
                traces.put(in.getInt(), trace);
                in.getInt();
                for (int count = in.getInt(); count > 0; count--) {
                    trace.add(Objects.requireNonNull(frames.get(in.getLong())));
                }
            }
            case 0x1c -> {
                while (in.position() < end) {
                    entry(in.get(), reference());
                }
            }
            default -> require(tag == 0x2c, "the tag " + tag);
        }
    }

    private void entry(int tag, long id) {
        switch (tag) {
            case 0x01, 0x02 -> in.getLong();
            case 0x03 -> frameRoots.put(id, new int[] {in.getInt(), in.getInt()});
            case 0x08 -> stacks.put(in.getInt(), Objects.requireNonNull(traces.get(in.getInt())));
            case 0x20 -> {
                in.getInt();
                Type type = new Type(reference(), new ArrayList<>(), new TreeMap<>());
                for (int index = 0; index < 5; index++) {
                    reference();
                }
                in.getInt();
                require(in.getShort() == 0, "the constant pool");
                for (int count = in.getChar(); count > 0; count--) {
                    type.statics().put(name(), value(in, in.get(), references));
                }
                for (int count = in.getChar(); count > 0; count--) {
                    type.fields().add(new Field(name(), in.get()));
                }
                types.put(id, type);
            }
            case 0x21 -> {
                in.getInt();
                long type = reference();
                byte[] values = new byte[in.getInt()];
                in.get(values);
                require(instances.put(id, new Instance(type, ByteBuffer.wrap(values))) == null, "a unique id");
            }
            case 0x22, 0x23 -> {
                in.getInt();
                long[] elements = new long[in.getInt()];
                int type = tag == 0x23 ? in.get() : REFERENCE;
                if (tag == 0x22) {
                    reference();
                }
                Arrays.setAll(elements, index -> value(in, type, references));
                arrays.put(id, elements);
            }
            default -> require(tag == 0x05 || tag == 0x07, "the sub-record " + tag);
        }
    }

    private static long value(ByteBuffer from, int type, List<Long> found) {
        long value = switch (SIZES[type]) {
            case 1 -> from.get();
            case 2 -> from.getShort();
            case 4 -> from.getInt();
            default -> from.getLong();
        };
        if (type == REFERENCE) {
            found.add(value);
        }
        return value;
    }

    private long reference() {
        return value(in, REFERENCE, references);
    }

    private String name() {
        return Objects.requireNonNull(names.get(in.getLong()));
    }

    private String text(int length) {
        byte[] bytes = new byte[length];
        in.get(bytes);
        return new String(bytes, StandardCharsets.UTF_8);
    }

    private static void require(boolean holds, String what) {
        if (!holds) {
            throw new AssertionError("wrong in the dump: " + what);
        }
    }
}
