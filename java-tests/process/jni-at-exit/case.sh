# An exit handler can neither attach to the VM nor destroy it. The VM still counts as created after System.exit.
# modes: default
# jdk: 11
$JAVAC -d out Main.java
cc -shared -fPIC -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" late.c -o liblate.so
$VM -Djava.library.path=. -cp out Main
$VM -Djava.library.path=. -cp out Main exit
