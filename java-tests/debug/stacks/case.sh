# An agent sees locks that no other thread can, and the frames of a virtual thread that is not mounted. A raw monitor pins its owner.
# jdk: 21
# modes: default gc-stress
set -e
cc -shared -fPIC -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" agent.c -o libagent.so
$JAVAC -d out Main.java
$VM -agentpath:"$PWD/libagent.so" -Xbatch -verbose:jni -cp out Main | grep -E '^[a-z]|method Main.enter' | sed 's/^.*\[Dynamic/[Dynamic/'
