# What a made home's jlink and jpackage write runs on this VM. Without libjvm.so the tools still work, and so does jlink.
# modes: default
set -e
export JVM_CACHE_DIR=$PWD/cache
$JAVAC -d out Main.java
$JAR cfe out/main.jar Main -C out Main.class

$VM --make-jdk home >/dev/null
home/bin/jlink --add-modules java.base --output image
image/bin/java -cp out Main image
home/bin/jpackage --type app-image --runtime-image image --input out --main-jar main.jar --name app
app/bin/app package
rm -rf image app home

mkdir alone
cp "$LIBJVM/jvm" alone
alone/jvm --make-jdk home | grep -F 'Left out'
echo "libraries: $(find home -name libjvm.so | wc -l)"
echo 'class User { Main main; }' >User.java
JDK_JAVA_OPTIONS=-Xwrong home/bin/javac -cp 'out/*' -J-XshowSettings:properties User.java 2>&1 | grep -o 'java.vm.vendor = .*'
ln -s home/bin/javap javap
./javap User.class | grep main
home/bin/jlink --add-modules java.base --output image
image/bin/java -cp out Main image
