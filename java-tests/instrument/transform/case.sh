# Transformers: what they are shown, their order, retransformation, boot classes and native method prefixes.
# jdks: 17 21
asm="--add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"
$JAVAC $asm -d out Main.java
printf '%s\n' 'Premain-Class: Main' 'Can-Redefine-Classes: true' 'Can-Retransform-Classes: true' \
    'Can-Set-Native-Method-Prefix: true' >agent.mf
$JAVAC -d boot Probe.java
$JAR cf boot.jar -C boot .
$JAR cfm agent.jar agent.mf
$VM $asm -Xbootclasspath/a:boot.jar -javaagent:agent.jar -javaagent:agent.jar -cp out Main
