# The ways of failing to start a program.
set -e
$JAVAC -d out Tool.java
mkdir lib
$JAR cf lib/tool.jar -C out .
$JAR cf nested.jar out
set +e
$VM --explain -cp out Tool
$VM --explain -cp lib acme.Tool
$VM --explain -cp nested.jar acme.Tool
$VM --explain -cp absent.jar:Tool.java acme.Gone
$VM --explain lib/tool.jar
$VM --explain -jar lib/tool.jar
$VM --explain -cp out acme.Helper
$VM --explain -cp out acme.Tool javax.xml.bind.JAXBContext
$VM --explain -cp out acme.Tool java.util.SequencedMap
$VM --explain --limit-modules java.base -cp out acme.Tool java.sql.Date
true
