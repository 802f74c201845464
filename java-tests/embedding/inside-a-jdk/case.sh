# A libjvm.so that lies in a JDK runs that JDK, whatever the environment says.
# modes: default
cp -rs "$(realpath "$JAVA_HOME")" jdk
server=$(dirname "$(find "$PWD/jdk" -path '*/server/libjvm.so' | head -1)")
rm "$server"/*
cp "$LIBJVM/libjvm.so" "$server"
cc -Wall -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" host.c -o host -L"$server" -ljvm -Wl,-rpath,"$server"
JAVA_HOME=/nowhere ./host | sed "s|$PWD|.|"
