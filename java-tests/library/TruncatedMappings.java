import static support.Check.*;

import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;

/** Touching the missing part of a mapped file throws {@code InternalError}, by the next call. HotSpot takes any time over it. */
public class TruncatedMappings {
    static final int SIZE = 4 << 20;
    static long sink;

    public static void main(String[] args) throws Exception {
        Path path = Files.write(Path.of("mapped"), new byte[SIZE]);
        try (FileChannel channel = FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer buffer = channel.map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
            for (int round = 0; round < 2000; round++) {
                sink += sum(buffer, 0) + copy(buffer, 0);
            }
            letCompilerFinish();
            channel.truncate(4096);
            attempt("what is left", () -> sink = sum(buffer, 0));
            attempt("a hot read", () -> sink = sum(buffer, 8192));
            attempt("a hot copy", () -> sink = copy(buffer, 8192));
            attempt("a byte", () -> sink = buffer.get(8192));
            attempt("a write", () -> buffer.putLong(8192, 1));
            attempt("a copy from it", () -> buffer.get(0, new byte[SIZE]));
            attempt("a copy to it", () -> buffer.put(0, new byte[SIZE]));
            attempt("a swapping copy", () -> buffer.asIntBuffer().get(0, new int[SIZE / 4]));
        }
    }

    static long sum(ByteBuffer buffer, int start) {
        long sum = 0;
        for (int index = 0; index < 64; index += 4) {
            sum += buffer.getInt(start + index);
        }
        return sum;
    }

    static long copy(ByteBuffer buffer, int start) {
        byte[] bytes = new byte[100];
        buffer.get(start, bytes);
        return bytes[0];
    }

    static void attempt(String name, Statement access) {
        kind(name, () -> {
            access.execute();
            Thread.sleep(1);
            return "done";
        });
    }
}
