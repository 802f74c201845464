# The soft limit on open files is raised to the hard one, unless an option says not to.
# modes: default
# jdk: 11
set -e
$JAVAC -d out Main.java
ulimit -S -n 1024
$VM -cp out Main
$VM -XX:-MaxFDLimit -cp out Main
