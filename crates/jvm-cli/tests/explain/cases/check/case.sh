# A class path with one fault of each kind, the same as a WAR, and a sound one.
set -e
$JAVAC -d out Main.java
$JAVAC -d old Text.java
mkdir -p web/WEB-INF/classes web/WEB-INF/lib
printf '\000\143' | dd of=out/Chart.class bs=1 seek=6 conv=notrunc 2>/dev/null
$JAR cf text-1.jar -C old .
$JAR cf text-2.jar -C out Text.class -C out Chart.class -C out Exporter.class
mkdir app
cp out/Main.class out/Sound.class app
echo 'not a jar' >broken.jar
$LOGGED $VM --check-classpath -cp app:text-1.jar:text-2.jar:absent.jar:broken.jar Main
$LOGGED $VM --check-classpath -cp app:text-2.jar Sound
$LOGGED $VM --check-classpath=json,strict -cp app:text-2.jar:text-1.jar Sound
cp app/Main.class web/WEB-INF/classes
cp text-?.jar web/WEB-INF/lib
$JAR cf shop.war -C web .
$LOGGED $VM --check-classpath shop.war
