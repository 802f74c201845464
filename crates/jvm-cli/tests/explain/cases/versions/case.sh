# Main is compiled against one version of a library, and runs against another.
set -e
$JAVAC -d out Main.java old/Library.java
$JAVAC -d lib new/Library.java
mkdir app old-lib
mv out/Main*.class out/Egg.class app
mv out/*.class old-lib
rm lib/Egg.class
$VM --explain=all -cp app:lib Main
$LOGGED $VM --check-classpath -cp app:lib Main
$VM --explain -cp app:lib:old-lib Main uncaught || true
