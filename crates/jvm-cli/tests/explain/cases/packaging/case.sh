# Sealed and signed jars, and Spring Boot's layout.
write lib/One.java 'package lib; public class One {}'
write lib/Two.java 'package lib; public class Two {}'
write Main.java 'public class Main { public static void main(String[] args) { new lib.One(); new lib.Two(); } }'
write Job.java '@Component public class Job { Job() { new gone.Gone(); } }'
write Component.java '@java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy.RUNTIME) @interface Component {}'
write gone/Gone.java 'package gone; public class Gone {}'
write org/springframework/boot/loader/JarLauncher.java 'package org.springframework.boot.loader; public class JarLauncher { public static void main(String[] args) {} }'
$JAVAC -d all $(find src -name '*.java')
take app Main.class; take one lib/One.class; take two lib/Two.class
pack one; pack two

write sealed.txt '\nName: lib/\nSealed: true'
$JAR cfm sealed.jar sealed.txt -C one .
fails -cp app:sealed.jar:two.jar Main
check -cp app:sealed.jar:two.jar Main
works -cp app:one.jar:two.jar Main

keytool $quick -genkeypair -keystore keys -storepass changeit -alias me -keyalg EC -dname CN=me 2>/dev/null
sign() { jarsigner $quick -keystore keys -storepass changeit $1 me >/dev/null; }
sign one.jar
fails -cp app:one.jar:two.jar Main
check -cp app:one.jar:two.jar Main
sign two.jar
check -cp app:one.jar:two.jar Main
works -cp app:one.jar:two.jar Main

(cd one; $JAR xf ../one.jar; cp -R ../two/lib ../app/* .; rm META-INF/MANIFEST.MF)
$JAR cfe fat.jar Main -C one .
check fat.jar
rm one/META-INF/ME.*
$JAR cfe fat.jar Main -C one .
works -jar fat.jar

take boot org; take boot/BOOT-INF/classes Main.class Job.class Component.class
mkdir boot/BOOT-INF/lib
cp one.jar two.jar boot/BOOT-INF/lib
write boot.txt 'Main-Class: org.springframework.boot.loader.JarLauncher\nStart-Class: Main'
$JAR cfm boot.jar boot.txt -C boot .
check boot.jar
take boot/BOOT-INF/classes gone
$JAR cf0m boot.jar boot.txt -C boot .
check boot.jar
