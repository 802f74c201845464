# Every -XX: option that the release's HotSpot lists is accepted, with the value that it has there.
# jdks: 8 17 21 25
# modes: default
"$JAVA_HOME/bin/java" -XX:+UnlockDiagnosticVMOptions -XX:+UnlockExperimentalVMOptions -XX:+PrintFlagsFinal -version 2>&1 | awk '
    $1 == "bool" { print "-XX:" ($4 == "true" ? "+" : "-") $2 }
    $1 != "bool" && $3 ~ /=/ && $4 ~ /^-?[0-9]/ { print "-XX:" $2 "=" $4 }' | grep -v PrintFlagsFinal > options
echo "hundreds of options: $(($(wc -l < options) > 500))"
$VM -XX:VMOptionsFile=options -version 2>&1 | grep -i 'option\|error\|invalid'
$VM -XX:VMOptionsFile=options -version 2>/dev/null
