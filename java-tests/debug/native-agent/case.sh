# Native agents: one that is loaded at start, one that is attached, and the messages for those that cannot be loaded.
# modes: default comp gc-stress
set -e
for agent in profiler inspector; do
    cc -shared -fPIC -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" $agent.c -o lib$agent.so
done
$JAVAC -d out Profiled.java Inspected.java
LD_LIBRARY_PATH=$PWD $VM -agentlib:profiler=mode=all -cp out Profiled
$VM -Djdk.attach.allowAttachSelf=true -cp out Inspected "$PWD/libinspector.so"
for option in -agentlib:missing -agentpath:/missing.so; do
    $VM $option -version 2>&1 | cut -d, -f1
done
