# An old class may use another's private field only if the release or an option allows it.
# modes: default
# jdks: 8 11 17 21 25
echo 'public class Main { public static void main(String[] args) { System.out.println(Other.secret); } }' >Main.java
echo 'class Other { static int secret = 7; }' >Other.java
$JAVAC -d out Main.java Other.java
sed -i 's/static/private static/' Other.java
$JAVAC -d out Other.java
for version in 30 31 34; do
    for class in out/*.class; do
        printf "\x$version" | dd of=$class bs=1 seek=7 conv=notrunc status=none
    done
    for option in -XX:{-,+}RelaxAccessControlCheck; do
        echo "$version $option: $($VM $option -cp out Main 2>&1 | grep -o '^7$\|IllegalAccessError')"
    done
done
