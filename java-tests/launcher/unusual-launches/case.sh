# A failure that the launcher's helper does not explain is still shown, and odd spellings mean what they do to java.
# modes: default
# jdk: 11
attempt() { $VM "$@" 2>err; echo "exit status $?"; grep -v '^\s\|^\*\*\*' err || true; }
$JAVAC -d out Main.java

printf '%s\n' 'Main-Class: Main' 'Launcher-Agent-Class: Absent' >agent.mf
$JAR cfm agent.jar agent.mf -C out .
attempt -jar agent.jar

mkdir -p prohibited/java/own
cp out/Main.class prohibited/java/own
attempt -cp prohibited java.own.Main

attempt '-Djava.endorsed.dirs=""' '-Djava.ext.dirs=""' -cp out Main
cp Main.java Capitals.JAVA
attempt Capitals.JAVA
