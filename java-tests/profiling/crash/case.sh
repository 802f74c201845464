# A crash leaves the recording in one file, up to its last event.
# modes: default
$JAVAC -XDignore.symbol.file -nowarn -d out Main.java
for disk in true false; do
    $VM -Ddisk=$disk -XX:-CreateCoredumpOnCrash -Djava.io.tmpdir=. -cp out Main 2>&1 | grep 'flight recording'
    "$JAVA_HOME/bin/java" -XX:TieredStopAtLevel=1 -cp out Main hs_err_pid*.jfr
    rm hs_err_pid*
done
