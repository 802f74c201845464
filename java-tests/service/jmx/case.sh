# A property starts the JMX agent, and tools find the VM in the list of running ones.
# modes: default cached
# jdk: 11
$JAVAC -d out Main.java
$VM -Dcom.sun.management.jmxremote -Djava.rmi.server.hostname=127.0.0.1 -Djdk.attach.allowAttachSelf -cp out Main one 'two words'
echo "exit status $?"
ls /tmp/hsperfdata_*/"$(cat pid.txt)" 2>/dev/null || echo "it is no longer listed"
