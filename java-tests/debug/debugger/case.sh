# A debugger's sessions through JDI and the JDK's libjdwp: breakpoints, steps, variables, evaluation, watchpoints, exception and
# monitor events, dropped frames, early returns and hot swap, in cold code, in compiled code and in virtual threads.
# modes: default int gc-stress cached
set -e
$JAVAC -g -d out *.java
mkdir edited
sed 's/old greeting/new greeting/' Shop.java >edited/Shop.java
$JAVAC -g -d swapped edited/Shop.java
printf '%s\n' "$(declare -f $VM)" "$VM"' "$@"' >launcher
"$JAVA_HOME/bin/java" -XX:TieredStopAtLevel=1 -cp out Main bash launcher -Xbatch
