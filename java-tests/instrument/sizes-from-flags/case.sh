# The sizes that a library works out from the VM's flags are the real ones, for objects other than arrays.
# modes: default
set -e
$JAVAC -d out Main.java
echo 'Premain-Class: Main' >manifest
$JAR cfm agent.jar manifest -C out .
$VM -javaagent:agent.jar -cp agent.jar Main
