# A heap dump has a root for what each virtual thread's frames hold. Parked frames go on in a method that has been redefined.
# HotSpot leaves out some frames of a thread that is mounted.
# jdks: 21 25
# modes: default int comp
set -e
$JAVAC -d out Main.java
printf 'Premain-Class: Main\nCan-Redefine-Classes: true\n' > manifest
$JAR cfm agent.jar manifest -C out .
$VM -javaagent:agent.jar -cp agent.jar Main
