# Under the JDK's launcher, the second run has its code, the module graph and a snapshot from the cache.
# modes: default
set -e
export JVM_CACHE_DIR=$PWD/cache
$JAVAC -d out Main.java
for run in first second; do
    "$JAVA_HOME/bin/java" -XXaltjvm="$LIBJVM" -Xbatch -XX:+PrintCompilation -cp out Main >log
    echo "$run: $(grep '^sum' log), $(grep -c 'Main::step.*from the cache' log) from the cache"
done
# Only a snapshot has names that are padded.
LC_ALL=C grep -alP 'java/lang/Runnable\x00\x00' cache/*.jvmcache | wc -l
# Only the module graph names a module that no class comes from.
JVM_CACHE_DIR=$PWD/other "$JAVA_HOME/bin/java" -XXaltjvm="$LIBJVM" -version 2>/dev/null
grep -lF java.naming other/*.jvmcache | wc -l
