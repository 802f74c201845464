# Daemon threads start no native method once C's exit handlers run.
# modes: default
# jdk: 11
$JAVAC -d out Main.java
cc -O1 -shared -fPIC -pthread -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" work.c -o libwork.so
for ending in exit return; do
    $VM -cp out Main $ending
    echo "exit status $?"
done
