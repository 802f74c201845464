# 100,000 virtual threads parked at once, with collections in between and some holding a monitor.
# jdks: 25
# modes: default int
set -e
$JAVAC -d out Main.java
$VM -Xmx1g -cp out Main
