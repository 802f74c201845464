# Every -XX: option that the release's HotSpot lists is accepted, and is listed too, with its type. Those that it hides
# until they are unlocked are hidden here, unless they have an effect. A flag that is missing is a line of the difference.
# jdks: 8 11 17 21 25
# modes: default
unlock='-XX:+UnlockDiagnosticVMOptions -XX:+UnlockExperimentalVMOptions'
"$JAVA_HOME/bin/java" $unlock -XX:+PrintFlagsFinal -version >all 2>/dev/null
"$JAVA_HOME/bin/java" -XX:+PrintFlagsFinal -version >open 2>/dev/null
awk '
    $1 == "bool" { print "-XX:" ($4 == "true" ? "+" : "-") $2 }
    $1 != "bool" && $3 ~ /=/ && $4 ~ /^-?[0-9]/ { print "-XX:" $2 "=" $4 }' all | grep -v PrintFlagsFinal > options
echo "hundreds of options: $(($(wc -l < options) > 500))"
$VM $unlock -XX:VMOptionsFile=options -version 2>&1 | grep -i 'option\|error\|invalid'

typed() { awk '$3 ~ /=/ { print $1, $2 }' "$@" | sort; }
$VM $unlock -XX:+PrintFlagsFinal -version 2>/dev/null | typed >own-all
$VM -XX:+PrintFlagsFinal -version 2>/dev/null | typed >own-open
echo "missing:" $(comm -23 <(typed all) own-all)
echo "missing unless unlocked:" $(comm -23 <(typed open) own-open)
echo "shown though locked:" $(comm -23 <(typed all) <(typed open) | comm -12 - own-open | cut -d ' ' -f 2 |
    grep -vE '^(BytecodeVerification|Unlock|ShowHiddenFrames)')
