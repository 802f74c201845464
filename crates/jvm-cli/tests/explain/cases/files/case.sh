# Damaged class files, loaders that break the rules, modules, and native libraries.
set -e
$JAVAC --add-exports java.base/sun.security.x509=ALL-UNNAMED -d out Main.java 2>/dev/null
mkdir plugin native
mv out/Plugin.class plugin
cp out/Friend.class out/Shared.class out/Twin.class plugin
: >out/Empty.class
{ printf '\357\277\275'; cat out/Shared.class; } >out/Filtered.class
printf '\377\377' | dd of=out/Preview.class bs=1 seek=4 conv=notrunc 2>/dev/null
touch native/libcodec.so.1
$VM --explain=all -Djava.library.path=native:absent -cp out Main
for fault in reflection closed; do $VM --explain -cp out Main $fault || true; done
$VM --explain=off -cp out Main closed || true
