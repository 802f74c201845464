# A fault in native code or through Unsafe ends the process with a report that names the thread and its frames.
# modes: default
# jdk: 11
ulimit -c 0
$JAVAC -d out Crash.java
jdk=$($VM -XshowSettings:properties -version 2>&1 | sed -n 's/ *java.home = //p')
cc -shared -fPIC -g -I"$jdk/include" -I"$jdk/include/linux" -o libCrash.so Crash.c
for how in null divide illegal wild-call unsafe threads; do
    rm -f report.log
    { $VM -cp out -XX:ErrorFile=report.log '-XX:OnError=echo %p > told.txt' Crash $how; } > /dev/null 2>&1
    echo "== $how: exit status $?"
    grep -o -m1 'SIG[A-Z]* (0x.)' report.log
    for word in '"doomed"' Crash.die Java_Crash_inC '17\.0'; do
        case $how-$word in
            wild-call-Java_Crash_inC | threads-*doomed*) ;;
            *) grep -o -m1 "$word" report.log | head -1
        esac
    done
    tr -s 0-9 N < told.txt
done
echo "== a report names its file, and with no core dump the status is 1"
$VM -cp out -XX:-CreateCoredumpOnCrash '-XX:OnError=echo one > told.txt' '-XX:OnError=echo two >> told.txt' Crash null > all.txt 2>&1
echo "exit status $?"
grep -o 'CreateCoredumpOnCrash turned off.*' all.txt
tail -1 "$(grep -A1 'more information is saved as:' all.txt | sed -n 's|^# /|/|p')"
cat told.txt
rm hs_err_pid*
echo "== a stream can take the file's place"
$VM -cp out -XX:-CreateCoredumpOnCrash -XX:+ErrorFileToStdout Crash null 2> /dev/null | grep -o -m1 Crash.die
$VM -cp out -XX:-CreateCoredumpOnCrash -XX:+ErrorFileToStderr Crash null 2>&1 > /dev/null | grep -o -m1 Crash.die
ls | grep -c hs_err || true
