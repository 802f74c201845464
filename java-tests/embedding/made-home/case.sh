# In a made home every launcher and child runs on this VM, wherever the home is moved.
# modes: default
# jdks: 8 11 17 21 25
set -e
$VM --make-jdk "new/first place" | grep -F export
mv "new/first place" "new/the 茶 home"
hotspot=$(find "$JAVA_HOME/" -name libjvm.so | head -1) home="$PWD/new/the 茶 home"
export JAVA_HOME=/nowhere JVM_CACHE_DIR=$PWD/cache
echo "links and copies of HotSpot: $(find "$home" -type l -o -name '*.jsa' -o -name libjvm.so -size "$(stat -Lc %s "$hotspot")c" | wc -l)"

mkdir out
"$home/bin/javac" -J-XshowSettings:properties -d out Main.java 2>&1 | grep -o 'java.vm.vendor = .*'
"$home/bin/java" -server -cp out Main parent
ln -s "$home/bin/java" java
./java -client -cp out Main link
