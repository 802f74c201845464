# Methods with hundreds of live variables compile in little memory, and keep every variable through collections,
# exceptions and deoptimisation.
# modes: default gc-stress cached
# gc-stress-interval: 20000
# vm-options: -Xbatch -Xmx32m -XX:CompileThreshold=100
# jdk: 11
set -e

# Prints the second argument for each number below the first, which stands for every `@`.
repeat() { for ((i = 0; i < $1; i++)); do echo "${2//@/$i}"; done; }
method() { echo "static long $1(int x, int[] a, java.util.List<String> l) { long s = x;"; }

{
    echo 'class Huge {'
    method numbers
    repeat 250 'long v@ = a[@ % 64] + s * @; float f@ = a[x + @ & 63] / 3f; int i@ = x * @;'
    repeat 250 'if ((x >> @ % 20 & 1) == 0) s += v@ + l.get(x & 3).length(); else f@ += s; s += a[(i@ & 31) + 1];'
    echo 'Main.sink = new int[x & 3][2][3];'
    repeat 250 's = s * 3 + (long) f@ + i@;'
    echo 'return s; }'

    method objects
    repeat 500 'int[] v@ = {x, @};'
    repeat 500 'Main.sink = v@; s = s * 3 + v@[1] + a[@ % 64];'
    echo 'return s; }'

    method handlers
    repeat 200 'double d@ = x + @; String t@ = l.get(x + @ & 3);'
    echo 'for (int k = 0; k < 2; k++) {'
    repeat 200 'try { d@ += a[@ % 64] / (x + @ & 127); } catch (ArithmeticException e) { s += t@.length(); }'
    echo '}'
    repeat 200 's = s * 3 + (long) d@ + t@.length();'
    echo 'return s; } }'
} > Huge.java

$JAVAC -d out Main.java Huge.java
$VM -cp out Main
