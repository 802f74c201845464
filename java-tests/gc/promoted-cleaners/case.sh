# Descriptors and native memory that promoted objects hold are released, though old space never fills.
# modes: default
# jdk: 11
$JAVAC -d out Main.java
ulimit -n 2048
$VM -Xmn2m -cp out Main files
$VM -Xmn2m -cp out Main deflaters
