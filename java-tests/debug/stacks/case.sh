# An agent sees locks that no other thread can, and the frames of a virtual thread that is not mounted. A raw monitor pins its owner.
# It is told of generated stubs, and -verbose:jni of bindings.
# jdk: 21
# modes: default gc-stress
set -e
cc -shared -fPIC -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" agent.c -o libagent.so
$JAVAC --enable-preview -source "$(sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$JAVA_HOME/release")" -d out Main.java
$VM --enable-preview -agentpath:"$PWD/libagent.so" -Xbatch -verbose:jni -cp out Main | grep -E '^[a-z]|method Main.holder' | sed 's/^.*\[Dynamic/[Dynamic/'
