# SIGTERM and SIGQUIT arrive even if the parent had them blocked.
# modes: default
# jdk: 11
$JAVAC -d out Main.java
cc -shared -fPIC masked.c -o masked.so
LD_PRELOAD=./masked.so $VM -cp out Main > log &
job=$!
while [ ! -s pid ]; do sleep 0.1; done
pid=$(cat pid)
kill -QUIT $pid
for attempt in $(seq 200); do grep -q '^Full thread dump' log && break; sleep 0.1; done
kill -TERM $pid
wait $job
echo "exit status $?"
echo "thread dumps: $(grep -c '^Full thread dump' log)"
grep 'hook ran\|slept' log
