# Redefining classes that are running, compiled, inlined, reflected on and unloaded.
# jdk: 11
$JAVAC -d out Main.java first/Target.java
$JAVAC -d second -cp out second/Target.java
printf '%s\n' 'Premain-Class: Main' 'Can-Redefine-Classes: true' >agent.mf
$JAR cfm agent.jar agent.mf
$VM -javaagent:agent.jar -cp out Main
