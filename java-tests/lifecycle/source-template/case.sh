# As a JSP engine does: turn a template into source, compile it in the running VM, load it, and
# reload after an edit.
# Compiling all of javac ahead would take minutes.
# modes: default int gc-stress cached
# gc-stress-interval: 50000
# jdk: 11
set -e
$JAVAC -d out *.java
$VM -cp out Main
