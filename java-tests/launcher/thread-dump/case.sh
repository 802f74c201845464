# SIGQUIT prints a thread dump, and the program goes on.
# modes: default int cached
# jdk: 11
$JAVAC -d out Main.java
$VM -cp out Main dump.txt > dump.txt
echo "exit status $?"
grep -A3 '^"blocked"' dump.txt | sed 's/ #.*//; s/<0x[0-9a-f]*>/<address>/'
