# What a redefinition may not change. A refusal leaves the whole batch as it was.
# modes: default
# jdk: 11
version() { mkdir -p src/$1; echo "$2" >src/$1/Target.java; $JAVAC -d versions/$1 src/$1/Target.java; }
members='int a; long b; static int value() { return 2; } void other() {}'
version same "class Target implements Cloneable { $members }"
version superclass "class Target extends Thread implements Cloneable { $members }"
version interfaces "class Target { $members }"
version class-modifiers "final class Target implements Cloneable { $members }"
version nest "class Target implements Cloneable { $members class Inner {} }"
version sealed "sealed class Target implements Cloneable { $members } final class Only extends Target {}"
version field-added "class Target implements Cloneable { $members int c; }"
version field-order "class Target implements Cloneable { ${members/int a; long b;/long b; int a;} }"
version field-modifiers "class Target implements Cloneable { volatile $members }"
version method-added "class Target implements Cloneable { $members private static void more() {} }"
version method-deleted "class Target implements Cloneable { ${members/void other() \{\}/} }"
version method-modifiers "class Target implements Cloneable { ${members/void/synchronized void} }"
$JAVAC -d out -cp versions/same Main.java
printf '%s\n' 'Premain-Class: Main' 'Can-Redefine-Classes: true' 'Can-Retransform-Classes: true' >agent.mf
$JAR cfm agent.jar agent.mf
$VM -javaagent:agent.jar -cp out:versions/same Main $(ls versions)
