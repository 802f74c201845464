# jcmd, jstack, jmap and jinfo reach a running VM, and heap dumps are well formed.
# modes: default int cached
$JAVAC -d out Main.java Hprof.java
$VM -Xshare:off -XX:MaxMetaspaceSize=200m -Dcolour=green -cp out Main
echo "exit status $?"
test -e "$(cat socket.txt)" || echo "the socket is gone"
