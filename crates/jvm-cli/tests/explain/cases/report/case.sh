set -e
$JAVAC -d out Many.java
$VM --class-report '报告 1.html' --class-trace trace.json -cp out Many secret-argument
