# When no file may grow any more, the recording loses events, and the program goes on. HotSpot exits.
# modes: default
set -e
$JAVAC -d out Main.java
(ulimit -f 2048 && $VM -Djava.io.tmpdir=. -cp out Main) | sed 's/^\[[^]]*\]//; s/as .* could/as the chunk could/'
