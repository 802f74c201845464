# Explanations and reports name this release's loaders.
# modes: default
# jdks: 21 25
echo 'class Gone {} class Main { public static void main(String[] a) { new Gone(); } }' > Main.java
$JAVAC Main.java
rm Gone.class
$VM --explain --why Main --class-report report.html Main 2>&1 | grep -E "^error|'"
grep -c "'platform'" report.html
