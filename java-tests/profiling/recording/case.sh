# Recordings that an option and jcmd make, as the reference JDK reads them: the VM's events, and those of the library.
# modes: default cached
set -e
$JAVAC -d out *.java
more=+jdk.JavaExceptionThrow#enabled=true,+jdk.ClassLoad#enabled=true,+jdk.ClassUnload#enabled=true,+jdk.CPULoad#period=100ms,+jdk.ClassLoadingStatistics#period=100ms
$VM -XX:StartFlightRecording:filename=exit.jfr,settings=profile,$more \
    -XX:FlightRecorderOptions:stackdepth=20 -Xlog:jfr+startup=off -Xmx64m -cp out Main
"$JAVA_HOME/bin/java" -XX:TieredStopAtLevel=1 -cp out Read exit.jfr command.jfr
