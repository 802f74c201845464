import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.*;
import static support.Check.*;

import java.io.*;
import java.net.*;
import java.nio.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;

/** The JDK's native libraries over our JNI: files, channels, mapping, compression, a loopback socket and a child process. */
public class FilesAndArchives {
    public static void main(String[] args) throws Exception {
        File file = new File("two words/茶.txt");
        show("mkdirs", () -> file.getParentFile().mkdirs());
        try (Writer out = new FileWriter(file, UTF_8)) {
            out.write("first\n春茶\n");
        }
        show("java.io", () -> all(file.length(), file.getParentFile().list(), file.getCanonicalPath(), file.isFile()));
        try (RandomAccessFile random = new RandomAccessFile(file, "rw")) {
            random.seek(file.length());
            random.writeBytes("x".repeat(20_000));
            random.setLength(15);
        }
        show("absent", () -> new FileInputStream("absent"));

        Path path = file.toPath();
        Path link = Files.createSymbolicLink(Path.of("link"), path);
        show("java.nio.file", () -> all(Files.readAllLines(link), Files.isSameFile(link, path), Files.readSymbolicLink(link)));
        show("exists", () -> Files.createFile(path));
        run("not empty", () -> Files.delete(path.getParent()));
        try (FileChannel channel = FileChannel.open(Path.of("mapped"), CREATE, READ, WRITE)) {
            MappedByteBuffer map = channel.map(FileChannel.MapMode.READ_WRITE, 0, 8192);
            map.position(4090).asLongBuffer().put(new long[] {0x0102_0304_0506_0708L, -2});
            map.force();
            ByteBuffer heap = ByteBuffer.allocate(16).order(ByteOrder.LITTLE_ENDIAN);
            channel.read(heap, 4090);
            show("mapped", () -> all(channel.size(), heap.array(), heap.getInt(1), channel.tryLock().isValid()));
        }

        byte[] data = new byte[100_000];
        for (int i = 0; i < data.length; i++) {
            data[i] = (byte) (i * i >> 9);
        }
        try (ZipOutputStream zip = new ZipOutputStream(new FileOutputStream("a.zip"))) {
            zip.putNextEntry(new ZipEntry("目录/data"));
            zip.write(data);
        }
        try (ZipFile zip = new ZipFile("a.zip")) {
            ZipEntry entry = zip.entries().nextElement();
            show("zip", () -> all(entry, entry.getCrc(), entry.getSize(), Arrays.equals(data, zip.getInputStream(entry).readAllBytes())));
        }
        show("bad deflate data", () -> new InflaterInputStream(new ByteArrayInputStream(data)).read());
        for (Checksum sum : new Checksum[] {new CRC32(), new Adler32(), new CRC32C()}) {
            sum.update(data, 3, 5000);
            sum.update(ByteBuffer.allocateDirect(100));
            show(sum.getClass().getSimpleName(), sum::getValue);
        }
        show("runtime image", () -> HexFormat.of().formatHex(Object.class.getResourceAsStream("Object.class").readNBytes(4)));

        try (ServerSocketChannel server = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                SocketChannel client = SocketChannel.open(server.getLocalAddress());
                SocketChannel accepted = server.accept()) {
            client.write(UTF_8.encode("ping"));
            client.shutdownOutput();
            show("socket", () -> new String(Channels.newInputStream(accepted).readAllBytes(), UTF_8));
        }

        Pipe pipe = Pipe.open();
        Thread reader = support.Wait.start("a blocked read", () -> pipe.source().read(ByteBuffer.allocate(1)));
        letCompilerFinish();
        System.gc();
        reader.interrupt();
        reader.join();

        Process child = new ProcessBuilder("sh", "-c", "cat link; exit 3").start();
        show("child", () -> all(child.getInputStream().readAllBytes().length, child.waitFor()));
    }
}
