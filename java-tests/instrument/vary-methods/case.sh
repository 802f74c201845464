# A redefinition may add and delete private methods that are static or final, if an option allows it.
# modes: default comp gc-stress
version() {
    mkdir -p src/$1
    echo "class Target { $2 }" >src/$1/Target.java
    $JAVAC -d versions/$1 src/$1/Target.java
}
version 0 'private static int old() { return 0; } int value() { return old(); }'
version 1 'private static int one() { return 1; } private final int two() { return 2; }
    int value() { return one() + 10 * two(); }'
version 2 'private static int one() { return 3; }
    int value() { java.util.function.IntSupplier added = () -> one() + 40; return added.getAsInt(); }'
version 3 'private static int old() { return 7; } int value() { return old(); }'
version 4 'private int plain() { return 8; } int value() { return plain(); }'
$JAVAC -d out -cp versions/0 Main.java
printf '%s\n' 'Premain-Class: Main' 'Can-Redefine-Classes: true' >agent.mf
$JAR cfm agent.jar agent.mf
$VM -XX:+AllowRedefinitionToAddDeleteMethods -XX:-PrintWarnings -javaagent:agent.jar -cp out:versions/0 Main
