# Providers that are listed and cannot be used, and look-ups that find nothing.
write shaded/codec/Codec.java 'package shaded.codec; public interface Codec {}'
write shaded/codec/Plain.java 'package shaded.codec; public class Plain implements Codec {}'
write shaded/codec/Zip.java 'package shaded.codec; public class Zip implements Codec {}'
write odd/Stranger.java 'package odd; public class Stranger {}'
write odd/Picky.java 'package odd; public class Picky implements shaded.codec.Codec { public Picky(int level) {} }'
write odd/Moody.java 'package odd; public class Moody implements shaded.codec.Codec { int port = Integer.parseInt("80a"); }'
write odd/Needy.java 'package odd; public class Needy implements shaded.codec.Codec { Object base = new extra.Base(); }'
write odd/Heir.java 'package odd; public class Heir extends extra.Base implements shaded.codec.Codec {}'
write extra/Base.java 'package extra; public class Base {}'
$JAVAC -d all Main.java $(find src -name '*.java')
take app Main.class 'Main$ChildFirst.class' shaded/codec/Codec.class
take codec shaded/codec/Plain.class shaded/codec/Zip.class odd
file=META-INF/services/shaded.codec.Codec
list() { write codec/$file "$1"; }
mended() { list "$(told 'write ' | sed 's/ in .*//; s/ on lines.*//; s/ and /\\n/')"; works -cp app:codec Main; }

for mistake in codec.Plain shaded.codec.Plainshaded.codec.Zip shaded/codec/Plain; do
    list $mistake
    fails -cp app:codec Main
    mended
done
for provider in odd.Stranger odd.Picky odd.Moody odd.Needy odd.Heir gone.Lost; do
    list "$provider\nshaded.codec.Plain"
    fails -cp app:codec Main
done
check -cp app:codec Main
list shaded.codec.Plain
works -cp app:codec Main

# The look-up asks a loader that does not see the provider.
fails -cp app Main child
works -cp app Main child-given
fails -cp app:codec Main no-context
# The provider has a copy of the service.
take codec shaded/codec/Codec.class
fails -cp app Main isolated
rm codec/shaded/codec/Codec.class
works -cp app Main isolated

pack codec
cp codec.jar codec-2.jar
fails -cp app Main
works -cp app:codec-2.jar Main
rm codec*.jar codec/$file

# The file has kept its old name. That is told even if nothing is thrown.
write codec/META-INF/services/codec.Codec codec.Plain
fails -cp app:codec Main
works -cp app:codec Main lenient
check -cp app:codec Main
rm codec/META-INF/services/codec.Codec
# No file lists the provider. Without a failure, that is nobody's business.
works -cp app:codec Main lenient
fails -cp app:codec Main
list shaded.codec.Plain
works -cp app:codec Main
