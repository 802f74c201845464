# Code that was compiled with finalization off is not taken from the cache by a run that has it on.
# jdks: 21 25
# modes: default
export JVM_CACHE_DIR="$PWD/cache"
$JAVAC -d out Main.java
$VM --finalization=disabled -cp out Main disabled
$VM -cp out Main enabled
