# From JDK 25 on, a boot class is verified if an agent has supplied its class file.
# modes: default cached
# jdk: 11
for name in Damaged Copied Redefined; do
    echo "class $name { static int neverCalled() { return 5; } }" >$name.java
done
$JAVAC -d boot Damaged.java Copied.java Redefined.java
$JAVAC -d out Main.java
printf '%s\n' 'Premain-Class: Main' 'Can-Redefine-Classes: true' >agent.mf
$JAR cfm agent.jar agent.mf
$VM -Xshare:off -Xbootclasspath/a:boot -javaagent:agent.jar -cp out Main
