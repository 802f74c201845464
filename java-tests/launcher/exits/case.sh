# Each way for a program to end: its exit status, what it prints, and whether shutdown hooks run.
# modes: default int gc-stress cached
# compare-stderr: true
$JAVAC -d out Main.java
for how in return "exit 3" "exit 257" "exit -1" halt halt-in-hook throw handler exit-from-thread signal; do
    $VM -cp out Main $how
    echo "$how: exit status $?"
done
