// javac-options: -XDstringConcat=indyWithConstants
// vm-options: -ea -Dgreeting=你好
import static support.Check.*;

import java.math.*;
import java.nio.charset.Charset;
import java.security.*;
import java.time.*;
import java.util.*;
import java.util.regex.Pattern;
import java.util.stream.*;

/** A broad pass over what ordinary programs use of the class library, and what it asks of the VM. */
public class Everyday {
    public static void main(String[] args) {
        for (String key : List.of("greeting", "java.specification.version", "java.vm.specification.version", "java.class.version",
                "java.home", "os.arch", "user.dir", "file.encoding", "sun.jnu.encoding")) {
            show(key, () -> System.getProperty(key));
        }
        show("environment", () -> System.getenv("LC_ALL"));
        run("assert", () -> { assert args.length > 0 : "enabled"; });
        show("assertions in the JDK", () -> String.class.desiredAssertionStatus());
        show("format", () -> String.format("%5d|%-6s|%08.3f|%x|%,d", 42, "ab", Math.PI, -1L, 1234567));
        show("numbers", () -> all(0.1 + 0.2, 1e21, 1.0f / 3, Double.parseDouble("2.2250738585072012e-308"), Long.toUnsignedString(-1, 36)));
        show("big numbers", () -> all(BigInteger.TWO.pow(521).subtract(BigInteger.ONE).modPow(BigInteger.valueOf(65537), BigInteger.TEN.pow(40).add(BigInteger.ONE)),
                BigDecimal.ONE.divide(BigDecimal.valueOf(7), MathContext.DECIMAL128)));
        show("regex", () -> Pattern.compile("(\\p{L}+)@(\\w+)").matcher("茶@home, b@c").replaceAll("$2:$1"));
        show("charset", () -> "春茶".getBytes(Charset.forName("GBK")));
        show("time", () -> all(Instant.ofEpochSecond(1_700_000_000).atZone(ZoneOffset.ofHours(8)).plusMonths(3),
                Math.abs(Instant.now().toEpochMilli() - System.currentTimeMillis()) < 3_600_000));
        show("digest", () -> HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(new byte[1000])));
        show("streams", () -> new Random(1).ints(3000, 0, 1000).boxed().sorted()
                .collect(Collectors.groupingBy(n -> n % 4, TreeMap::new, Collectors.summingLong(n -> n))));
        show("enums", () -> all(EnumSet.range(DayOfWeek.FRIDAY, DayOfWeek.SUNDAY), Month.valueOf("MAY")));
        show("privileged", () -> AccessController.doPrivileged((PrivilegedAction<Boolean>) () -> AccessController.getContext() != null));
        show("not cloneable", () -> new Everyday().clone());
        show("services", () -> ServiceLoader.load(java.nio.file.spi.FileSystemProvider.class).stream().map(p -> p.type().getName()).sorted().toList());
    }
}
