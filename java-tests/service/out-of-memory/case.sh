# The limits on memory, and the options that act on an OutOfMemoryError.
# modes: default int cached
ulimit -c 0
$JAVAC -d out Main.java
run() {
    echo "== $*"
    $VM -Xmx64m -cp out "$@" > output.txt 2> errors.txt
    echo "exit status $?"
    sed '/^Aborting/q' output.txt | sed -E 's/\[[0-9]+ bytes.*//; s/(pid|echo |as )[0-9]+/\1N/'
}
run -XX:MaxDirectMemorySize=4m Main direct
run -XX:MaxMetaspaceSize=8m Main classes
run -XX:+ExitOnOutOfMemoryError Main heap
run -XX:+ExitOnOutOfMemoryError -XX:MaxMetaspaceSize=8m Main classes
run -XX:+ExitOnOutOfMemoryError -XX:MaxDirectMemorySize=4m Main direct
run -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=named.hprof -XX:+ExitOnOutOfMemoryError Main heap
head -c 18 named.hprof; echo
mkdir dumps
run -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=dumps Main heap
ls dumps | tr -d 0-9
run -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=missing/file Main heap
run '-XX:OnOutOfMemoryError=echo %p > told.txt' Main heap
tr -s 0-9 N < told.txt
run -XX:+CrashOnOutOfMemoryError -XX:ErrorFile=crash.log Main heap
grep -o 'OutOfMemory encountered: .*' crash.log
tail -1 crash.log
run '-XX:OnOutOfMemoryError=echo first' '-XX:OnOutOfMemoryError=echo second' Main heap
run -XX:+DisplayVMOutputToStderr -XX:+ExitOnOutOfMemoryError Main heap
grep Terminating errors.txt
run -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpGzipLevel=1 Main heap
gzip -t java_pid*.hprof.gz && gzip -dc java_pid*.hprof.gz | head -c 18; echo
run -Xshare:off -XX:MaxMetaspaceSize=4k Main heap
