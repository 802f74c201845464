# The -XX: options that a program can observe, files of options, and logs.
# modes: default
$JAVAC -d out Main.java
run() { echo "== $*"; $VM -cp out "$@" Main; }
run -XX:+DisableExplicitGC -XX:AutoBoxCacheMax=1000 -XX:MaxJavaStackTraceDepth=3
run -XX:-ShowCodeDetailsInExceptionMessages -XX:G1RSetUpdatingPauseTimePercent=5 -Xrs
run -XX:-StackTraceInThrowable
printf '"-Dcolour=dark green"\r\n-XX:Flags=flags\r\n' > options
printf '# a comment\nAutoBoxCacheMax=600\n' > flags
run -XX:VMOptionsFile=options
for attempt in first second; do
    run '-Xlog:gc*:file=gc.log:time,tags:filecount=2,filesize=1M' -Xlog:class+load:file=classes.log
done
grep -o 'Pause Full (System.gc())' gc.log gc.log.0 | uniq
grep -c ' Main source: ' classes.log
$VM -Xmx64m -XX:+PrintFlagsFinal -version 2>/dev/null | awk '$2 == "MaxHeapSize" { print $1, $4, $6 }'
$VM -Xmx64m -XX:+PrintCommandLineFlags -version 2>/dev/null | grep -o -e '-XX:MaxHeapSize=[0-9]*'
