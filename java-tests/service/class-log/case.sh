# The management bean turns the log of classes on and off.
# modes: default
$JAVAC -d out Main.java
$VM -cp out Main | grep -oE 'Main\$[A-Za-z]+|^verbose.*'
