# A forked child that calls exit() leaves its parent's hsperfdata file alone.
# modes: default
# jdk: 11
set -e
$JAVAC -d out Main.java
cc -O1 -shared -fPIC -pthread -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" fork.c -o libfork.so
$VM -cp out Main
