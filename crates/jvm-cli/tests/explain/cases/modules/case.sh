# Module paths that do not boot, and what modules hide.
write el/el/Parser.java 'package el; public class Parser {}'
write el/el/Lexer.java 'package el; public class Lexer {}'
write xml/javax/xml/parsers/Extra.java 'package javax.xml.parsers; public class Extra {}'
write Main.java 'public class Main { public static void main(String[] args) throws Exception {
    if (args[0].equals("xml")) new javax.xml.parsers.Extra();
    if (args[0].equals("el")) new el.Lexer();
    if (args[0].equals("pry")) pry.Lever.open();
    if (args[0].equals("pay")) java.util.ServiceLoader.load(Runnable.class).iterator().next();
} }'
write pry/Lever.java 'package pry; public class Lever { public static void open() throws Exception {
    try { String.class.getDeclaredField("hash").setAccessible(true); } catch (RuntimeException another) {}
    String.class.getDeclaredField("value").setAccessible(true);
} }'
$JAVAC --release 8 -d all $(find src -name '*.java') 2>/dev/null
take spec-el el/Parser.class; take more-el el/Lexer.class; take xml-extras javax; take pry pry; take app Main.class
for name in spec-el more-el xml-extras pry; do pack $name; done
write m/shop/module-info.java 'module shop { requires spec.el; }'
write m/shop/shop/Shop.java 'package shop; public class Shop { public static void main(String[] args) {
    new el.Parser();
    if (args.length > 0) java.util.ServiceLoader.load(Runnable.class).findFirst();
} }'
write m/pay/module-info.java 'module pay { provides Runnable with pay.Card; }'
write m/pay/pay/Card.java 'package pay; public class Card implements Runnable { public void run() {} }'
$JAVAC -p spec-el.jar -d . --module-source-path src/m -m shop,pay
shop='-m shop/shop.Shop'

cp spec-el.jar embedded-el.jar
fails -p shop:spec-el.jar:embedded-el.jar $shop
check -p shop:spec-el.jar:embedded-el.jar $shop
works -p shop:spec-el.jar $shop
fails -p shop:spec-el.jar:more-el.jar $shop
last=(-p shop:spec-el.jar $shop)
as_told
fails -p shop:spec-el.jar:xml-extras.jar --add-modules java.xml $shop
last=(-p shop:spec-el.jar --add-modules java.xml $shop)
as_told

fails -p shop -cp spec-el.jar $shop
fails -p shop $shop
mkdir mods
mv spec-el.jar mods/spec-el-1.0.jar
cp mods/spec-el-1.0.jar mods/spec-el-2.0.jar
fails -p shop:mods $shop
rm mods/spec-el-1.0.jar
cp pry.jar mods/pry-native.jar
fails -p shop:mods $shop
rm mods/pry-native.jar
works -p shop:mods -cp pry.jar $shop

fails -cp app:xml-extras.jar Main xml
as_told
fails -p mods --add-modules spec.el -cp app:more-el.jar Main el
as_told
check -p mods --add-modules spec.el -cp app:more-el.jar:xml-extras.jar:pry.jar Main
fails -p more-el.jar -cp app Main el
as_told
fails -cp app:pry.jar Main pry
as_told

fails -p shop:mods $shop look-up
check -p shop:mods $shop
fails -p pay -cp app Main pay
as_told
fails -cp app:pay Main pay
write pay/META-INF/services/java.lang.Runnable pay.Card
works -cp app:pay Main pay
