# -Xbootclasspath replaces the bootstrap loader's path, /p goes before it and /a after it.
# jdks: 8
set -e
mkdir out patch
$JAVAC -d out Main.java
$JAVAC -d patch Observable.java
$VM -cp out Main
$VM -Xbootclasspath/a:out:patch Main
$VM -Xbootclasspath/p:patch -cp out Main
$VM "-Xbootclasspath:$JAVA_HOME/jre/lib/rt.jar:out" Main
