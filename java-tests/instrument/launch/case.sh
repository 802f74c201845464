# Starting agents: options, order, manifest attributes, and java's messages.
# modes: default cached
attempt() { $VM -Xshare:off "$@" 2>err; echo "exit status $?"; grep -v '^\s\|^\*\*\*' err; }
$JAVAC -d boot OnBootPath.java
$JAVAC -d late Late.java
$JAVAC -d agent Agents.java
$JAVAC -d out Main.java
mkdir "lib dir"
$JAR cf "lib dir/boot.jar" -C boot .
$JAR cf late.jar -C late .
jar() { name=$1; shift; printf '%s\n' "$@" >$name.mf; $JAR cfm $name.jar $name.mf -C agent . -C out .; }
jar plain 'Premain-Class: Agents$Full'
jar able 'Premain-Class: Agents$Full' 'Can-Redefine-Classes: TRUE' 'Can-Retransform-Classes: true ' \
    'Can-Set-Native-Method-Prefix: true' 'Boot-Class-Path: absent.jar lib%20dir/boot.jar'
jar short 'Premain-Class: Agents$Short'
jar appending 'Premain-Class: Agents$Appending'
jar failing 'Premain-Class: Agents$Failing'
jar absent-class 'Premain-Class: Absent'
jar unnamed 'Agent-Class: Agents$Full'
jar launcher 'Main-Class: Main' 'Launcher-Agent-Class: Agents$Full' 'Can-Retransform-Classes: true' \
    'Boot-Class-Path: lib%20dir/boot.jar'

attempt -javaagent:plain.jar -javaagent:able.jar=a=b,c -javaagent:short.jar= -cp out Main
attempt --limit-modules java.base -javaagent:appending.jar -cp out Main
JAVA_TOOL_OPTIONS=-javaagent:short.jar=variable attempt -cp out Main
attempt -jar launcher.jar
for jar in absent.jar unnamed.jar; do
    # The wording of the second line depends on the JDK's update.
    attempt -javaagent:$jar=options -cp out Main | grep -v '^agent library failed'
done
ulimit -c 0
for jar in failing.jar absent-class.jar; do
    attempt -javaagent:$jar -cp out Main 2>/dev/null | grep -v '^\s\|Aborted\|^Native frames\|^[CVjJv] \|^$'
done
