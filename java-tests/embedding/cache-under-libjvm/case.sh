# Under the JDK's launcher, the second run has its code and the module graph from the cache.
# modes: default
set -e
export JVM_CACHE_DIR=$PWD/cache
$JAVAC -d out Main.java
for run in first second; do
    "$JAVA_HOME/bin/java" -XXaltjvm="$LIBJVM" -Xbatch -XX:+PrintCompilation -cp out Main >log
    echo "$run: $(grep '^sum' log), $(grep -c 'Main::step.*from the cache' log) from the cache"
done
# The module graph is in the one file that a trivial run leaves.
JVM_CACHE_DIR=$PWD/other "$JAVA_HOME/bin/java" -XXaltjvm="$LIBJVM" -version 2>/dev/null
grep -l ArchivedBootLayer other/*.jvmcache | wc -l
