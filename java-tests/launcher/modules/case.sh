# Module paths, patches, and what java says when the module system cannot start.
# modes: default cached
# jdk: 11
mkdir -p src/app/p src/lib/q patch/q
echo 'module app { requires lib; }' > src/app/module-info.java
echo 'module lib { exports q; }' > src/lib/module-info.java
echo 'package p; public class Main { public static void main(String[] a) { System.out.println(q.Lib.name()); } }' > src/app/p/Main.java
echo 'package q; public class Lib { public static String name() { return "original"; } }' > src/lib/q/Lib.java
sed s/original/patched/ src/lib/q/Lib.java > patch/q/Lib.java
$JAVAC -d mods --module-source-path src -m app,lib
$JAVAC -d patched patch/q/Lib.java
attempt() { echo "== $*"; $VM -Xshare:off "$@" 2>&1; echo "exit status $?"; }
attempt -p mods -m app/p.Main
attempt -p mods --patch-module lib=patched -m app/p.Main
attempt -p mods --limit-modules app --describe-module lib
attempt -p mods -m app
attempt -p mods -m absent/p.Main
attempt --patch-module java.base=a --patch-module java.base=b Main
attempt -Djava.system.class.loader=Absent Main | grep -v '^\s.*Loader'
