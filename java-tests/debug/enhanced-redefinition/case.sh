# With -XX:+AllowEnhancedClassRedefinition, a redefinition adds and deletes methods, lambdas and static fields.
# modes: default int gc-stress
set -e
mkdir -p src
version() {
    mkdir -p src/$1
    echo "class Target extends Base { $2 }" >src/$1/Target.java
    $JAVAC -d versions/$1 -cp out src/$1/Target.java
}
echo 'class Target extends Base { static int old = 5; int field = 1; int gone() { return old; } int value() { return gone(); } }' >src/Target.java
echo 'class Later extends Target { public int extra() { return 1000; } }' >src/Later.java
$JAVAC -d out Main.java src/Target.java src/Later.java
version 0 'static int old = 5; int field = 1; int gone() { return old; } int value() { return gone(); }'
version 1 'int field; static final String TEXT = "four"; static int count; static Object kept;
    int value() { kept = new int[] {count = 30}; return ((int[]) kept)[0] + TEXT.length(); }'
version 2 'static int count; int field; Target() {} Target(int field) { this.field = field; }
    int value() { java.util.function.IntSupplier added = () -> count + new Target(7).field + field; return added.getAsInt(); }'
version 3 'int field; public int extra() { return 100; } int value() { return extra() + 1; }'
version 4 'int field; String name() { return "over " + super.name(); } public boolean equals(Object other) { return true; }
    public int extra() { return 200; } int value() { java.util.function.IntSupplier added = this::extra; return added.getAsInt(); }'
version 5 'static int old; int field; int value() { return old; }'
version 6 'int field; int another; int value() { return 0; }'
version 7 'int field; protected void finalize() {} int value() { return 0; }'
version 8 'int field; public int value() { return 0; }'
printf '%s\n' 'Premain-Class: Main' 'Can-Redefine-Classes: true' >agent.mf
$JAR cfm agent.jar agent.mf
$VM -XX:+AllowEnhancedClassRedefinition -Xbatch -javaagent:agent.jar -cp out Main
