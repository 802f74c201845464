# Deadlocks through a monitor and through join, a slow initialiser, and what jcmd tells of them.
set -e
$JAVAC -d out Main.java
mkfifo input
"$JVM" --explain=all -cp out Main <input >started 2>explained &
exec 3>input
until [ "$(grep -c '^\(error\|warning\)\[' explained)" = 3 ]; do sleep 0.1; done
printf '%s\n' Thread.print 'VM.why Slow' 'VM.class_report live.html' 'VM.class_trace live.json' VM.check_classpath VM.explain >commands
jcmd $quick $! -f commands >answers
exec 3>&-
wait
# The order of the explanations is the threads' affair.
awk -v RS= '{ gsub(/\n/, "\f"); print }' explained | sort | sed 's/\f/\n/g; s/$/\n/' >>"$LOG"
grep -E '^(Found|Wrote|Checked|note|error|warning)|monitor for (Slow|Locked)|- which is held by "(slow|loader)"' answers >>"$LOG"
test -s live.html -a -s live.json
