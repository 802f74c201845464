import java.io.*;
import java.lang.management.ManagementFactory;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.*;
import java.util.jar.*;
import java.util.stream.*;
import org.apache.catalina.core.StandardContext;
import org.apache.catalina.startup.*;
import org.apache.tomcat.util.scan.StandardJarScanner;

/**
 * Embedded Tomcat serves eight clients on the loopback interface, while its application is replaced every five seconds.
 * It fails on any wrong reply, or if resident memory is still growing in the second half.
 *
 * <p>Arguments: the seconds to run for, and the milliseconds that a client pauses between requests.
 */
public class TomcatSoak {
    static final int CLIENTS = 8;
    static final long PERIOD_MILLIS = 5000;
    static final double TOLERATED_GROWTH = 1.05;
    static final String PAGE = """
            <%@ page session="false" contentType="text/plain; charset=UTF-8" import="java.util.stream.*" %>
            <%! static final byte[] BALLAST = new byte[1 << 20]; %>
            version VERSION: ${param.who} ${param.n * 3}
            <%= IntStream.range(0, Integer.parseInt(request.getParameter("n"))).mapToObj(i -> "" + i * VERSION)
                    .collect(Collectors.joining(",")) %>
            """;

    /** Requests hold it for reading, so that no version is undeployed under one. */
    static final ReadWriteLock SWITCH = new ReentrantReadWriteLock(true);
    static final AtomicLong RIGHT = new AtomicLong(), WRONG = new AtomicLong();
    static int current;
    static volatile boolean done;

    public static void main(String[] args) throws Exception {
        long seconds = Long.parseLong(args[0]), pause = Long.parseLong(args[1]);
        System.setProperty("http.maxConnections", "" + CLIENTS);
        Path base = Files.createTempDirectory("tomcat-soak");
        Files.createDirectory(base.resolve("webapps"));
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(base.toString());
        tomcat.setSilent(true);
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getHost();
        tomcat.start();
        StandardContext app = deploy(tomcat, base, 0);
        int port = tomcat.getConnector().getLocalPort();
        List<Thread> clients = IntStream.range(0, CLIENTS).mapToObj(seed -> new Thread(() -> client(port, seed, pause))).toList();
        clients.forEach(Thread::start);

        List<Long> resident = new ArrayList<>();
        long start = System.currentTimeMillis();
        for (int version = 1; version * PERIOD_MILLIS <= seconds * 1000; version++) {
            Thread.sleep(Math.max(0, start + version * PERIOD_MILLIS - System.currentTimeMillis()));
            StandardContext old = app;
            app = deploy(tomcat, base, version);
            SWITCH.writeLock().lock();
            current = version;
            SWITCH.writeLock().unlock();
            tomcat.getHost().removeChild(old);
            resident.add(residentMegabytes());
            System.out.printf("%d s: version %d, %d replies, %d MB resident, %d classes%n",
                    (System.currentTimeMillis() - start) / 1000, version, RIGHT.get(), resident.get(version - 1),
                    ManagementFactory.getClassLoadingMXBean().getLoadedClassCount());
        }
        done = true;
        for (Thread client : clients) {
            client.join();
        }
        tomcat.stop();
        tomcat.destroy();
        ExpandWar.delete(base.toFile());

        int quarter = resident.size() / 4;
        long third = Collections.max(resident.subList(2 * quarter, 3 * quarter));
        long fourth = Collections.max(resident.subList(3 * quarter, resident.size()));
        System.out.printf("%d right and %d wrong replies; at most %d MB resident in the third quarter, and %d MB in the last%n",
                RIGHT.get(), WRONG.get(), third, fourth);
        System.exit(WRONG.get() == 0 && fourth <= third * TOLERATED_GROWTH ? 0 : 1);
    }

    static StandardContext deploy(Tomcat tomcat, Path base, int version) throws IOException {
        Path war = base.resolve(version + ".war");
        try (var out = new JarOutputStream(Files.newOutputStream(war))) {
            out.putNextEntry(new JarEntry("index.jsp"));
            out.write(PAGE.replace("VERSION", "" + version).getBytes(StandardCharsets.UTF_8));
        }
        StandardContext app = new StandardContext();
        app.setPath("/v" + version);
        app.setDocBase(war.toString());
        app.addLifecycleListener(tomcat.getDefaultWebXmlListener());
        ContextConfig config = new ContextConfig();
        config.setDefaultWebXml(tomcat.noDefaultWebXmlPath());
        app.addLifecycleListener(config);
        ((StandardJarScanner) app.getJarScanner()).setScanClassPath(false);
        tomcat.getHost().addChild(app);
        return app;
    }

    static void client(int port, long seed, long pause) {
        for (Random random = new Random(seed); !done; LockSupport.parkNanos(pause * 1_000_000)) {
            SWITCH.readLock().lock();
            try {
                request(port, current, 1 + random.nextInt(300));
                RIGHT.incrementAndGet();
            } catch (IOException | RuntimeException e) {
                WRONG.incrementAndGet();
                e.printStackTrace();
            } finally {
                SWITCH.readLock().unlock();
            }
        }
    }

    static void request(int port, int version, int count) throws IOException {
        StringJoiner expected = new StringJoiner(",", "version " + version + ": \u8336 " + count * 3 + "\n", "");
        for (int index = 0; index < count; index++) {
            expected.add(Integer.toString(index * version));
        }
        URL url = new URL("http", "127.0.0.1", port, "/v" + version + "/?who=%E8%8C%B6&n=" + count);
        try (InputStream body = url.openConnection(Proxy.NO_PROXY).getInputStream()) {
            String reply = new String(body.readAllBytes(), StandardCharsets.UTF_8).strip();
            if (!reply.equals(expected.toString())) {
                throw new IOException(url + " answered " + reply);
            }
        }
    }

    static long residentMegabytes() throws IOException {
        String status = Files.readString(Path.of("/proc/self/status"));
        return Long.parseLong(status.replaceFirst("(?s).*VmRSS:\\s*(\\d+).*", "$1")) >> 10;
    }
}
