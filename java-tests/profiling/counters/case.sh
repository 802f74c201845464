# jstat sees live counters, and jcmd tells where the memory is.
# modes: default
set -e
$JAVAC -d out Main.java
$VM -Xmx256m -XX:NativeMemoryTracking=summary -cp out Main
