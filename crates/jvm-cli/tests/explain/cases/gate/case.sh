# Version clashes, declared dependencies, the baseline and SARIF.
write lib/Pool.java 'package lib; public class Pool { public static void release() {} }'
write yaml/Yaml.java 'package yaml; public class Yaml { public static void load() {} }'
write pdf/Pdf.java 'package pdf; public class Pdf { public static void print() {} }'
write conf/Conf.java 'package conf; public class Conf { public static void read(int n) { if (n > 1) if (n > 2) yaml.Yaml.load(); if (n > 3) pdf.Pdf.print(); } }'
write Command.java 'public class Command { public static void run() { lib.Pool.release(); } }'
write Main.java 'public class Main { public static void main(String[] args) { conf.Conf.read(args.length); } }'
$JAVAC -d all $(find src -name '*.java')
take app Main.class Command.class; take pool-2 lib; take conf-1 conf; take yaml yaml
write lib/Pool.java 'package lib; public class Pool {}'
$JAVAC -d pool-1 src/lib/Pool.java
write conf-1/META-INF/maven/acme/conf/pom.xml '<project><dependencies>
<dependency><groupId>org.yaml</groupId><artifactId>snakeyaml</artifactId></dependency>
<dependency><groupId>org.pdf</groupId><artifactId>pdf</artifactId><optional>true</optional></dependency>
</dependencies></project>'
pack conf-1

check -cp app:conf-1.jar:pool-2 Main
check -cp app:conf-1.jar:yaml:pool-1:pool-2 Main
check -cp app:conf-1.jar:yaml:pool-2:pool-1 Main

check --write-baseline accepted.txt -cp app:conf-1.jar:pool-2 Main
logged cat accepted.txt
# It outlasts a new version of the jar, and does not cover a new fault.
mv conf-1.jar conf-2.jar
check --baseline accepted.txt -cp app:conf-2.jar:pool-2 Main
logged run_VM --check-classpath=sarif --baseline accepted.txt -cp app:conf-2.jar:pool-1:pool-2 Main
check --baseline accepted.txt -cp app:conf-2.jar:yaml:pool-2 Main
sed -i 's/version 1/version 2/' accepted.txt
for file in accepted.txt absent.txt case.sh; do "$JVM" --check-classpath --baseline $file -cp app Main >>"$LOG" 2>&1 || echo "exit status $?" >>"$LOG"; done
sed -i 's/^Error: //' "$LOG"
