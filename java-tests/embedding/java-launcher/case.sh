# The JDK's own launchers run on libjvm.so, and JDK_ALTERNATE_VM keeps child JVMs on it.
# modes: default
# compare-stderr: true
$JAVAC -d out Main.java
$JAR cfe main.jar Main -C out .
java=$JAVA_HOME/bin/java
export EXPECTED=$(realpath "$LIBJVM/libjvm.so")

# The launcher must name its own JDK, whatever the environment says.
JAVA_HOME=/nowhere "$java" -XXaltjvm="$LIBJVM" -cp out Main one "two words" 茶
"$java" -XXaltjvm="$LIBJVM" -Xss2m -jar main.jar throw
echo "throw: exit status $?"
"$java" -XXaltjvm="$LIBJVM" Absent
echo "no class: exit status $?"
"$java" -XXaltjvm="$LIBJVM" -Xmxx Main
echo "bad option: exit status $?"
"$JAVA_HOME/bin/jar" -J-XXaltjvm="$LIBJVM" tf main.jar
JDK_ALTERNATE_VM=$LIBJVM $VM -cp out Main fork
