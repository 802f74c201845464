# The handlers that a program has when it creates the VM still get their signals, and can mend a fault.
# modes: default
cc -Wall -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" host.c -o host -L"$LIBJVM" -ljvm -ldl -Wl,-rpath,"$LIBJVM"
./host
echo "exit status $?"
echo "and so do those that it installs later, under libjsig"
LD_PRELOAD=$(find "$JAVA_HOME/" -name libjsig.so | head -1) ./host later
echo "exit status $?"
