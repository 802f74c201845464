# The VM starts and compiles in a host that has taken the lowest 3 GB of addresses, or the lowest 40 GB.
# modes: default cached
$JAVAC -d out Main.java
cc -Wall -fPIE -pie -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" host.c -o host -L"$LIBJVM" -ljvm -Wl,-rpath,"$LIBJVM"
for gigabytes in 3 40; do
    ./host $gigabytes
    echo "$gigabytes GB: exit status $?"
done
