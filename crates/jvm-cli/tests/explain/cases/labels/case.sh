# An error that passes through finally is not caught, and a native library is held by its old loader.
cc -shared -fPIC -x c -o libtokens.so /dev/null
write Tokens.java 'public class Tokens { static { System.loadLibrary("tokens"); } }'
write Report.java 'public class Report {}'
$JAVAC -d all Main.java src/*.java
take app Main.class; take webapp Tokens.class; take report Report.class

fails -cp app Main resources
fails -cp app Main slow-finally
works -cp app Main caught
pack report
cp report.jar report-all.jar
fails -cp app Main resources
works -cp app:report.jar Main resources
works -cp app:report-all.jar Main resources

fails -Djava.library.path=. -cp app Main hold
works -Djava.library.path=. -cp app Main release
works -Djava.library.path=. -cp app:webapp Main hold
