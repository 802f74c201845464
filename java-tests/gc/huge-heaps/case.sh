# Any maximum size can be reserved and used, and so can a larger alignment. HotSpot's tables for the largest may not fit.
# modes: default gc-stress
# jdk: 11
$JAVAC -d out Main.java
for gigabytes in 31 100 1024; do
    $VM -Xmx${gigabytes}g -cp out Main
done
$VM -Xmx100g -XX:ObjectAlignmentInBytes=32 -cp out Main
