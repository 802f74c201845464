# java.lang.foreign: calls into libc, a struct returned by value, and a callback that collects.
# jdks: 25
set -e
$JAVAC -d out Main.java
$VM --enable-native-access=ALL-UNNAMED -cp out Main
