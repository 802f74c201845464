# A C thread that attaches may use all of its own stack, wherever on it the attaching happened.
# modes: default int
# jdk: 11
set -e
$JAVAC -d out Main.java
cc -O1 -shared -fPIC -pthread -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" stack.c -o libstack.so
$VM -cp out Main
