# Under `ulimit -v` the VM starts, and running out of threads or native memory is an error that a program survives.
# modes: default cached
$JAVAC -d out Main.java
ulimit -v 4000000
# HotSpot needs the other options in order to fit, and to keep its warnings off standard output.
MALLOC_ARENA_MAX=2 $VM -Xmx512m -XX:+UseSerialGC -XX:CompressedClassSpaceSize=64m -XX:TieredStopAtLevel=0 -Xlog:disable -cp out Main
echo "exit status $?"
