# Parked virtual threads take heap, and little else. Each one runs, however short addresses are, and a full heap is reported.
# jdks: 21 25
# modes: default
set -e
$JAVAC -d out Main.java
$VM -Xmx512m -cp out Main park 200000
$VM -Xmx256m -Xss1g -cp out Main park 50000
$VM -Xmx32m -cp out Main fill
ulimit -v 8000000
$VM -Xmx256m -cp out Main park 10000
