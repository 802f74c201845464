# The JDK's own compiler writes the same bytes on both VMs.
# modes: default cached
# jdks: 8 11 17 21 25
set -e
mkdir out
$VM -cp "$JAVA_HOME/lib/tools.jar" com.sun.tools.javac.Main -g -d out Sample.java
cksum out/*
