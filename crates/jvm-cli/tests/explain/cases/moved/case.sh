# Code and libraries from different generations. Each plug-in is built for the old names and for the new.
write javax/servlet/Filter.java 'package javax.servlet; public interface Filter {}'
write jakarta/servlet/Filter.java 'package jakarta.servlet; public interface Filter {}'
write com/acme/json/Node.java 'package com.acme.json; public class Node {}'
write host/shaded/com/acme/json/Node.java 'package host.shaded.com.acme.json; public class Node {}'
write org/boot/loader/launch/Launcher.java 'package org.boot.loader.launch; public class Launcher { public static void main(String[] args) {} }'
write Main.java 'public class Main { public static void main(String[] args) throws Exception {
    if (args[0].equals("cast")) System.out.println((jakarta.servlet.Filter) Class.forName("Rewrite").getConstructor().newInstance());
    if (args[0].equals("checked")) jakarta.servlet.Filter.class.cast(Class.forName("Rewrite").getConstructor().newInstance());
    if (args[0].equals("service")) java.util.ServiceLoader.load(jakarta.servlet.Filter.class).iterator().next();
    if (args[0].equals("add")) Plugin.add();
    if (args[0].equals("print")) Plugin.print();
} }'
build() {
    write Rewrite.java "public class Rewrite implements $1.Filter {}"
    write host/Host.java "package host; public class Host { public static void add($1.Filter filter) {} public static void print($2.Node node) {} }"
    write Plugin.java "public class Plugin { static void add() { host.Host.add(null); } static void print() { host.Host.print(new $2.Node()); } }"
    $JAVAC -d all $(find src -name '*.java')
    take $3 Rewrite.class Plugin.class
    write $3/META-INF/services/$1.Filter Rewrite
}
build javax.servlet com.acme.json plugin-4
build jakarta.servlet host.shaded.com.acme.json plugin-6
take host Main.class host; take servlet-6 jakarta; take servlet-4 javax; take json com; take boot org
# These two lie nearby, and to add them only leads to the next error.
pack servlet-4; pack json
path=host:servlet-6

fails -cp $path:plugin-4 Main cast
for how in cast checked add service; do fails -cp $path:plugin-4:servlet-4.jar Main $how; done
fails -cp $path:plugin-4 Main print
fails -cp $path:plugin-4:json.jar Main print
write plugin-4/META-INF/services/jakarta.servlet.Filter Rewrite
fails -cp $path:plugin-4:servlet-4.jar Main service
check -cp $path:plugin-4 Main
for how in cast checked add service print; do works -cp $path:plugin-6 Main $how; done

$JAR cfe boot.jar org.boot.loader.Launcher -C boot .
fails -cp boot.jar org.boot.loader.Launcher
works -cp boot.jar "$(told 'start ' | cut -d, -f1)"
fails -jar boot.jar
check boot.jar
eval "$(told 'match them: ')" 2>/dev/null
works -jar boot.jar
