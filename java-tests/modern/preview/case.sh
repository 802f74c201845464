# JDK 21's previews: instance main methods, scoped values and the foreign linker. They are refused unless enabled.
# jdks: 21
$JAVAC --enable-preview --release 21 -d out Main.java 2>/dev/null
$VM -cp out Main 2>&1
$VM --enable-preview --enable-native-access=ALL-UNNAMED -cp out Main
