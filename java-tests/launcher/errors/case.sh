# What java says, on which stream and with which status, when it cannot start a program.
# modes: default
# compare-stderr: true
# jdk: 11
attempt() { echo "== $*" >&2; $VM "$@"; echo "$*: exit status $?"; }
$JAVAC -d out Mains.java
rm out/Parent.class
echo "not a class" >out/Text.class
for class in Absent 没有 Absent.java NoMain NotStatic NotPublic NotVoid Orphan FailsEarly Text InInterface; do
    attempt -cp out $class
done
attempt --no-such-option InInterface
attempt -Xmxlots -cp out InInterface
attempt -XX:+NoSuchFlag -cp out InInterface
# These go on to print the usage, which is each launcher's own.
for option in -cp -jar; do
    $VM $option 2>message
    echo "$option: exit status $?: $(head -1 message)"
done
