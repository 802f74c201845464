# --verify and --disassemble, which java does not have, on sound and damaged input.
# modes: default
# jdk: 11
$JAVAC -d library lib/q/Library.java
$JAVAC -d "my 类" -cp library src/p/*.java
$JAVAC -d changed later/p/Circle.java
$JAR cf library.jar -C library .
printf 'Class-Path: library.jar\r\n' >manifest
$JAR cfm app.jar manifest -C "my 类" .

try() {
    echo "== $*"
    $VM "$@" 2>&1 | grep -v '^ \|^$'
    echo "exit status ${PIPESTATUS[0]}"
}
try --verify "my 类" -cp library.jar
try --verify "my 类"
try --verify "my 类/p/Main.class"
try --verify app.jar
{ echo '#!/bin/sh' && cat app.jar; } >prefixed.jar
try --verify prefixed.jar

mkdir -p war/WEB-INF/lib versions/META-INF/versions/{11,999}
cp -r "my 类" war/WEB-INF/classes && cp library.jar war/WEB-INF/lib
$JAR cf app.war -C war .
try --verify app.war

# Main no longer verifies once Circle has stopped being a Shape.
cp -r "my 类" broken && cp changed/p/Circle.class broken/p
head -c -3 broken/p/User.class >cut && mv cut broken/p/User.class
cp broken/p/Shape.class broken/p/Moved.class
try --verify broken
$VM --verify broken/p/Main.class | grep -A1 'Location\|Reason'
try --verify app.jar broken/p/Circle.class library.jar

cp -r library/q versions && cp -r library/q versions/META-INF/versions/999
mkdir versions/META-INF/versions/11/q && head -c -1 library/q/Library.class >versions/META-INF/versions/11/q/Library.class
try --verify versions

head -c 100 app.jar >cut.jar
mkdir empty
try --verify cut.jar absent.jar
try --verify empty
try --verify

same_as_javap() {
    diff <($VM -cp app.jar --disassemble "$1" | tail -n +2) \
        <("$JAVA_HOME/bin/javap" -J-XX:TieredStopAtLevel=1 -c -v -p "$2" | tail -n +4) && echo "$1 is listed as by javap"
}
same_as_javap p.Main "my 类/p/Main.class"
same_as_javap p.Main.Nested "my 类/p/Main\$Nested.class"
$VM --disassemble java.sql.Wrapper library/q/Library.class | grep '^public'
try --disassemble no.Such broken/p/User.class app.jar
