import static support.Check.*;

/** A bad reference fails when its instruction runs and not before, the same way each time, hot or cold. */
public class LinkageErrors {
    public static void main(String[] args) {
        String[] names = {
            "nothing", "missing class", "missing array element", "missing field", "missing method", "field of another type",
            "static field as instance", "instance field as static", "static method as virtual", "virtual method as static",
            "class as interface", "interface as class", "not an implementation", "abstract method", "conflicting defaults",
            "new of abstract class", "private field", "private method", "final field", "package-private class",
            "protected method", "unexported package", "native without a library", "implementation not public",
            "missing superclass", "circular superclass", "final superclass", "cast to missing class", "null to missing class",
        };
        hot("paths not taken", () -> Broken.attempt(0));
        heat(12_000);
        for (int round = 0; round < 2; round++) {
            for (int i = 0; i < names.length; i++) {
                int path = i;
                kind(names[i], () -> Broken.attempt(path));
            }
        }
        for (int path : new int[] {1, 3, 4, 12, 15, 22, 24}) {
            show("message for " + names[path], () -> {
                try {
                    return Broken.attempt(path);
                } catch (LinkageError e) {
                    return e.getMessage();
                }
            });
        }

        // JVMS 5.4.5: a package-private method is overridden only within its package, or through one that is.
        hot("overriding across packages", () -> all(one.Base.call(new two.Stranger()), one.Base.call(new one.Returning()),
                one.Base.call(new two.ThroughPublic())));
        hot("invokespecial starts at the direct superclass", () -> new two.ThroughPublic().viaGrandparent());
        hot("interface field before superclass field", () -> Broken.inheritedField());
        heat(5000);
    }
}
