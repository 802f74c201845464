# A compact source file with an instance main, run from source and compiled.
# jdks: 25
set -e
$VM Main.java
$JAVAC -d out Main.java
$VM -cp out Main
