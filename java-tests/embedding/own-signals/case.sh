# The handlers that a program has when it creates the VM still get their signals, and can mend a fault.
# modes: default
cc -Wall -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" host.c -o host -L"$LIBJVM" -ljvm -Wl,-rpath,"$LIBJVM"
./host
echo "exit status $?"
