# Bootstrap, Extension and Application loaders: a JAR in java.ext.dirs wins over the class path.
# jdks: 8
set -e
mkdir out ext
$JAVAC -d out *.java
$JAR cf ext/tool.jar -C out Tool.class
$VM -cp out Main
$VM -Djava.ext.dirs=ext -cp out Main
