# Every way to give a class path, which one wins, wildcards, and paths with spaces and Chinese.
# modes: default cached
# jdk: 11
set -e
$JAVAC -d out Main.java
mkdir lib lib/below empty "我的 库"
$JAR cf lib/a.jar -C out .
$JAR cf lib/B.JAR case.sh
cp lib/a.jar lib/below/c.jar
cp lib/a.jar lib/d.zip
cp lib/a.jar "我的 库/茶.jar"
cp -r out "我的 类"
$VM -cp out Main
$VM -classpath absent:lib/d.zip Main
$VM --class-path "我的 类" Main
$VM --class-path=out/ Main
$VM -cp absent -cp out Main
$VM -Djava.class.path=out Main
CLASSPATH=out $VM Main
CLASSPATH=absent $VM -cp out Main
$VM -cp 'lib/*:empty/*' Main sorted
CLASSPATH='我的 库/*' $VM Main
(cd lib/below && $VM -cp '*' Main)
cd "我的 类"
$VM Main
$VM -cp absent: Main
