// What JDK 8 leaves to the VM and later releases do not: anonymous classes, old Unsafe, privileged calls, sockets.
// jdks: 8
// javac-options: -XDignore.symbol.file

import java.io.*;
import java.lang.invoke.*;
import java.lang.management.ManagementFactory;
import java.lang.ref.*;
import java.lang.reflect.*;
import java.net.*;
import java.nio.*;
import java.nio.file.*;
import java.security.*;
import java.util.*;
import java.util.function.*;
import java.util.zip.*;
import sun.misc.Unsafe;
import support.Check;
import support.Wait;

public class Library {
    private static String secret = "the host's own";
    private int count;
    private volatile Object link;

    public static class Template implements Supplier<Object> {
        public Object get() {
            return "PLACEHOLDER";
        }
    }

    static void anonymousClasses(Unsafe unsafe) throws Exception {
        byte[] bytes = Files.readAllBytes(Paths.get(Library.class.getResource("Library$Template.class").toURI()));
        Class<?> plain = unsafe.defineAnonymousClass(Library.class, bytes, null);
        sun.reflect.ConstantPool pool = sun.misc.SharedSecrets.getJavaLangAccess().getConstantPool(plain);
        Object[] patches = new Object[pool.getSize()];
        for (int i = 1; i < patches.length; i++) {
            try {
                patches[i] = pool.getStringAt(i).equals("PLACEHOLDER") ? Arrays.asList(1, 2) : null;
            } catch (IllegalArgumentException otherKind) {
                continue;
            }
        }
        Class<?> patched = unsafe.defineAnonymousClass(Library.class, bytes, patches);
        for (Class<?> type : Arrays.asList(plain, patched)) {
            System.out.println(type.getName().replaceAll("/\\d+$", "/N") + " " + ((Supplier<?>) unsafe.allocateInstance(type)).get());
        }
        Library owner = new Library();
        IntSupplier lambda = () -> ++owner.count;
        Supplier<Object> bound = owner::hidden;
        System.out.println(lambda.getAsInt() + " " + bound.get() + " " + lambda.getClass().getName().replaceAll("\\d+", "N"));
        MethodHandle forName = MethodHandles.lookup().findStatic(Class.class, "forName", MethodType.methodType(Class.class, String.class));
        Check.hot("caller-sensitive handle", () -> forName.invoke("Library"));
    }

    private Object hidden() {
        return secret;
    }

    static void memory(Unsafe unsafe) throws Exception {
        long address = unsafe.allocateMemory(32);
        long count = unsafe.objectFieldOffset(Library.class.getDeclaredField("count"));
        long link = unsafe.objectFieldOffset(Library.class.getDeclaredField("link"));
        Library old = new Library();
        Check.hot("addresses", () -> {
            unsafe.putLong(address, 0x8081828384858687L);
            unsafe.putDouble(address + 8, 2.5);
            return Check.all(unsafe.getByte(address), (int) unsafe.getChar(address), unsafe.getInt(address + 4), unsafe.getDouble(address + 8));
        });
        Check.hot("fields", () -> {
            unsafe.putOrderedInt(old, count, 5);
            unsafe.putOrderedObject(old, link, new int[] {1});
            return Check.all(unsafe.compareAndSwapInt(old, count, 5, 6), unsafe.compareAndSwapObject(old, link, null, old),
                    unsafe.getAndAddInt(old, count, 1), unsafe.getAndSetObject(old, link, null), old.count);
        });
        Check.heat(20_000);
        Check.show("negative size", () -> unsafe.allocateMemory(-1));
        int[] swapped = new int[9];
        ByteBuffer.allocateDirect(36).putInt(0, 0x01020304).asIntBuffer().get(swapped);
        System.out.println(Integer.toHexString(swapped[0]));
    }

    static void messages() {
        Object text = "text";
        Check.show("cast", () -> (Integer) text);
        Check.show("index", () -> new int[] {}[3]);
        Check.run("arraycopy", () -> System.arraycopy(new int[1], 0, new int[1], 1, 1));
        Check.run("arraycopy", () -> System.arraycopy(new int[1], 0, new long[1], 0, 1));
        Check.show("size", () -> new int[text.hashCode() * 0 - 1]);
        Check.run("monitor", () -> text.notify());
        Check.run("native", () -> missing(0, null));
        Check.show("checked", () -> AccessController.doPrivileged((PrivilegedExceptionAction<?>) () -> { throw new IOException("io"); }));
        Check.show("unchecked", () -> AccessController.doPrivileged((PrivilegedExceptionAction<?>) () -> 1 / (text.hashCode() * 0)));
        Check.show("frame", () -> new Throwable().getStackTrace()[0].getFileName());
        Check.show("caller", () -> sun.reflect.Reflection.getCallerClass(1));
        Check.show("package", () -> String.class.getPackage().getSpecificationVersion());
        Check.show("strings", () -> Check.all("茶".intern() == new String("茶").intern(), "é".length(), Library.class.getName() == "Library"));
        Check.show("proxy", () -> ((IntSupplier) java.lang.reflect.Proxy.newProxyInstance(null, new Class<?>[] {IntSupplier.class}, (p, m, a) -> 7)).getAsInt());
        Check.show("versions", () -> System.getProperty("java.vm.specification.version") + " " + System.getProperty("java.class.version"));
        Check.show("management", () -> ManagementFactory.getGarbageCollectorMXBeans().get(0).getCollectionCount() >= 0
                && ManagementFactory.getThreadMXBean().dumpAllThreads(true, true).length > 1
                && !ManagementFactory.getRuntimeMXBean().getInputArguments().contains("Library")
                && ManagementFactory.getRuntimeMXBean().getBootClassPath().contains("rt.jar"));
    }

    static native String[] missing(long a, int[][] b);

    static void threadsAndReferences() throws Exception {
        Thread early = new Thread(() -> System.out.println("interrupted before start: " + Thread.interrupted()));
        early.interrupt();
        early.start();
        early.join();
        Thread sleeper = Wait.start("sleeper", () -> Thread.sleep(600_000));
        Wait.state(sleeper, Thread.State.TIMED_WAITING);
        sleeper.interrupt();
        sleeper.join();
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Reference<Object> weak = new WeakReference<>(new Object(), queue);
        for (int i = 0; weak.get() != null; i++) {
            old = new byte[1 << 16];
        }
        System.out.println("enqueued: " + (queue.remove() == weak));
    }

    static Object old;

    static void filesAndSockets() throws Exception {
        try (ZipOutputStream out = new ZipOutputStream(new FileOutputStream("茶.zip"))) {
            out.putNextEntry(new ZipEntry("entry"));
            out.write(65);
        }
        try (ZipFile zip = new ZipFile(new File("茶.zip"), ZipFile.OPEN_READ | ZipFile.OPEN_DELETE)) {
            System.out.println(zip.getInputStream(zip.getEntry("entry")).read() + " " + new File("茶.zip").exists());
        }
        Check.show("no zip", () -> new ZipFile("absent.zip"));
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket server = new ServerSocket(0, 1, loopback); Socket client = new Socket(loopback, server.getLocalPort());
                Socket served = server.accept()) {
            client.setTcpNoDelay(true);
            client.getOutputStream().write(new byte[] {1, 2, 3});
            client.shutdownOutput();
            InputStream in = served.getInputStream();
            System.out.println(in.read() + " " + in.available() + " " + in.skip(5) + " " + in.read() + " " + client.getTcpNoDelay());
        }
        System.out.println("child: " + new ProcessBuilder("sh", "-c", "exit 3").start().waitFor());
    }

    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        anonymousClasses((Unsafe) field.get(null));
        memory((Unsafe) field.get(null));
        messages();
        threadsAndReferences();
        filesAndSockets();
    }
}
