# Source-file mode runs the JDK's compiler on the VM under test; compiling all of that ahead would take minutes.
# modes: default int gc-stress cached
# gc-stress-interval: 50000
attempt() { $VM "$@" 2>&1; echo "exit status $?"; }
mkdir "源 码"
mv Hello.java "源 码"
attempt "源 码/Hello.java" one "two words"
echo 'class Wrong { int x = "text"; }' >Wrong.java
attempt Wrong.java
