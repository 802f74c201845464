# Every form of main, a program in several source files, and the options that JDK 17 lacks.
# jdks: 25
cat > Forms.java <<'END'
class NoArguments { static void main() { IO.println("static, no arguments"); } }
class Instance { void main(String[] args) { IO.println("instance " + args[0]); } }
class Inherited extends Instance { Inherited() { IO.println("constructed"); } }
interface Program { default void main() { IO.println("default method"); } }
class Implementor implements Program {}
class Both { void main() { IO.println("wrong"); } static void main(String[] args) { IO.println("arguments win"); } }
class Failing { Failing() { throw new IllegalStateException("early"); } void main() {} }
class Hidden { private Hidden() {} void main() {} }
class Finalized {
    static volatile boolean ran;
    protected void finalize() { ran = true; }
    void main() {
        new Finalized();
        System.gc();
        System.runFinalization();
        IO.println("finalized: " + ran + ", " + System.getProperty("sun.misc.unsafe.memory.access"));
    }
}
END
$JAVAC -nowarn -d out Forms.java 2>/dev/null
for name in NoArguments Instance Inherited Implementor Both Failing Hidden; do
    $VM -cp out $name one 2>&1 | head -2
done
$VM --finalization=disabled --sun-misc-unsafe-memory-access=deny -XX:+UseCompactObjectHeaders -cp out Finalized
$VM --illegal-native-access=never -cp out Both >/dev/null 2>&1 || echo refused
$VM Main.java
