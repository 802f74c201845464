# --why, and options that are misspelt.
set -e
$JAVAC -d out Main.java
mkdir plugin
mv out/Plugin.class plugin
$VM --why Config -cp out Main
$VM --why 'Squar?' --why 'Shap*' --why Plugin --why acme.Metrics --why Unused --why Nowhere -cp out Main
for option in --explain=everything --class-report=absent/report.html --why --check-classpath=xml; do
    "$JVM" $option >answer 2>&1 || echo "$option: exit status $?, $(cat answer)" >>"$LOG"
done
# On a terminal, explaining is the default.
NO_COLOR=1 script -qec "'$JVM' -cp out Absent" /dev/null </dev/null | tr -d '\r' | grep '^error' >>"$LOG"
