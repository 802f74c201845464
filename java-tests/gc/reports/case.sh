# -verbose:gc has a line for each pause and cycle, and the collectors' beans count the same ones. The words are this VM's own.
# jdk: 21
# modes: default
$JAVAC -d out Main.java
$VM -Xmx64m -Xmn2m -XX:+StressGCCycles -verbose:gc -cp out Main >log
grep -v '^\[' log | grep -v ' pauses$'

# Whether a pause does no more than collect eden depends on how the threads are scheduled.
echo "The kinds of lines:"
pause='(Pause [A-Za-z]+( \((Concurrent Start|Mixed)\))?) \(.*\) [0-9]+M->[0-9]+M\([0-9]+M\)'
sed -En "s/^\[[0-9.]+s\]\[info *\]\[gc *\] ($pause|(Concurrent Mark Cycle)) [0-9]+\.[0-9]{3}ms$/\2\5/p" log |
    grep -vx 'Pause Cards\|Pause Young' | sort -u
grep -o 'Pause Full (System.gc())' log

agree() {
    grep -qx "G1 $1: $(grep -cE "$2" log) pauses" log && echo "G1 $1 counts each '$2'"
}
agree 'Young Generation' 'Pause (Young|Cards)'
agree 'Concurrent GC' 'Pause Remark'
agree 'Concurrent GC' 'Concurrent Mark Cycle'
agree 'Old Generation' 'Pause Full'
