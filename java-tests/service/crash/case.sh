# A fault in native code or through Unsafe ends the process with a report that names the thread and its frames.
# modes: default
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
