# On JDK 11, a second start takes the module graph from the cache, and the JDK's tools reach the VM.
# jdks: 11
# modes: default
$JAVAC -d out Main.java
export JVM_CACHE_DIR=$PWD/cache
for run in first second; do
    JVM_LOG=jvm_archive::modules=debug $VM -Xshare:auto -XX:G1ReservePercent=15 -cp out Main 2>log
done
grep -o 'module graph restored=true' log
