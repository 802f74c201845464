# Properties, heap and stack sizes, assertions, standard input, and the options that only print.
# modes: default
# jdk: 11
set -e
$JAVAC -d out Main.java
$VM -cp out -Da=1 -Da=2 -Dempty= -Dbare '-Dtext=two words=茶' -Duser.language=fr Main a empty bare text user.language -Dlate=1
echo piped | $VM -cp out -Xms8m -Xmx40M -Xss512k -ea Main
$VM -cp out -Xmx1g -ea -da:Main Main
$VM -verbose:class -cp out Main >classes
for class in java.lang.Object Main; do
    echo "$class is listed $(grep -c " $class source: " classes) time(s)"
done
$VM -version 2>version
echo "-version names the release on stderr: $(grep -q '17[."]' version && echo yes)"
$VM --help >help
echo "--help explains -cp on stdout: $(grep -q -e -cp help && echo yes)"
$VM 2>/dev/null || echo "no arguments: exit status $?"
