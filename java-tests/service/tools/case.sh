# jcmd, jstack, jmap and jinfo reach a running VM, and heap dumps are well formed.
# modes: default int cached
$JAVAC -d out Main.java Hprof.java
# HotSpot 25 would stream a reply during a safepoint, in which its own process cannot read it.
$VM -Djdk.attach.vm.streaming=false -Xshare:off -XX:MaxMetaspaceSize=200m -Dcolour=green -cp out Main
echo "exit status $?"
test -e "$(cat socket.txt)" || echo "the socket is gone"
