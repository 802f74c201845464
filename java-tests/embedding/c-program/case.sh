# A C program creates the VM through libjvm.so, calls Java from two threads, and ends it in both ways.
# modes: default gc-stress
$JAVAC -d out Main.java
cc -Wall -pthread -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" host.c -o host -L"$LIBJVM" -ljvm -Wl,-rpath,"$LIBJVM"
for ending in destroy exit; do
    ./host $ending -Djava.class.path=out -Dgreeting=hello $VM_OPTIONS
    echo "$ending: exit status $?"
done
./host destroy -Xno-such-option
echo "a bad option: exit status $?"
