# -jar with good manifests, and java's messages for bad JARs.
# modes: default cached
# jdk: 11
attempt() { $VM "$@" 2>&1; echo "exit status $?"; }
$JAVAC -d out Main.java
printf 'Implementation-Version: 1.2\nAdd-Opens: java.base/java.lang\n' >extra.mf
$JAR cfme "我的 app.jar" extra.mf app.Main -C out .
$JAR cfe plain.jar app.Main -C out .
$JAR cf no-main.jar -C out .
$JAR cfM no-manifest.jar -C out .
$JAR cfe wrong-main.jar app.Absent -C out .
echo "not an archive" >text.jar
head -c 300 plain.jar >cut.jar
attempt -jar "我的 app.jar" one "two words" "" 茶 -cp
CLASSPATH=out attempt -cp ignored -jar plain.jar
for jar in no-main.jar no-manifest.jar wrong-main.jar text.jar cut.jar absent.jar; do
    attempt -jar $jar
done
