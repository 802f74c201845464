# A closed loader for each kind of root, and two that are no leaks.
set -e
$JAVAC -d out Main.java
mkdir plugin
mv out/Plugin*.class plugin
home=$(dirname "$(dirname "$(realpath "$(command -v javac)")")")
cc -shared -fPIC -I"$home/include" -I"$home/include/linux" -o libkeep.so keep.c
$VM --explain=all -Djava.library.path=. -cp out Main
