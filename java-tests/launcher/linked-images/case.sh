# Images that jlink has compressed, stripped or given options of their own.
# modes: cached
# jdks: 17 21
$JAVAC -d out Main.java
link() { "$JAVA_HOME/bin/jlink" -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC --add-modules java.base "$@" >&2; }
# HotSpot's launcher belongs to one image.
if $VM --java-home "$JAVA_HOME" -version 2>/dev/null; then
    run() { $VM --java-home "$@" -cp out Main; }
else
    run() { "$1/bin/java" "${@:2}" -cp out Main; }
fi

link --output shared '--compress=1:filter=/java.base/java/lang/*' --vendor-version=Ours \
    '--add-options=-Dstored="a b" -Doverridden=image -Xmx48m'
run shared
JAVA_TOOL_OPTIONS=-Doverridden=variable run shared -Xmx200m

link --output zipped '--compress=2:filter=/java.base/java/lang/*' --strip-java-debug-attributes --no-header-files \
    --disable-plugin system-modules
rm zipped/release
run zipped
