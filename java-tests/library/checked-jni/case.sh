# -Xcheck:jni is silent about correct code, warns of careless code, and ends the process for each kind of misuse.
# modes: default
# jdks: 17
$JAVAC -d out Main.java
cc -shared -fPIC -pthread -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" misuse.c -o libmisuse.so
run() {
    echo "== $1"
    $VM ${2:--Xcheck:jni} -XX:-CreateCoredumpOnCrash -Djava.library.path=. -cp out Main "$1" > output.txt
    echo "exit status $?"
    tr -cd "\\11\\12 -~" < output.txt | grep -o -E '^(WARNING|Warning|FATAL|result).*|at Main.*|Re-registering.*'
}
for name in correct careless deleted-local deleted-global wrong-delete not-a-class not-a-string not-throwable \
    wrong-receiver field-type static-field array-type object-array overrun wrong-release class-name other-thread; do
    run $name
done
run careless -XX:+CheckJNICalls
run careless -XX:-CheckJNICalls
run replace-native -XX:-CheckJNICalls
