# The check must call each program an error just if it fails. None has the package opt.
write opt/Probe.java 'package opt; public class Probe { public static void use() {} }'
write opt/Fault.java 'package opt; public class Fault extends RuntimeException {}'
# It is missing too, and no string names it.
write engine/Engine.java 'package engine; public class Engine { public static void start() {} }'
$JAVAC -d all Guards.java $(find src -name '*.java')
rm -r all/opt all/engine
for class in $(sed -n 's/^class \([A-Za-z]*\) .*/\1/p' Guards.java); do
    "$JVM" -cp all $class >/dev/null 2>&1 && ran=works || ran=fails
    "$JVM" --check-classpath -cp all $class >verdict && checked=works || checked=fails
    echo "$class $ran $(grep '^error' verdict)" | sed 's/ $//' >>"$LOG"
    [ $ran = $checked ] || echo "error[test]: the check disagrees" >>"$LOG"
done
check -Dengine=true -cp all Property
