# Initialisers that throw, read too early or form cycles, and idioms that only look as if they did.
set -e
$JAVAC -d out Main.java
rm out/Driver.class
$VM --explain=all -cp out Main || true
