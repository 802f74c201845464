package support;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;

/**
 * Writes a Java program for each seed in a range, from a grammar. With the arguments {@code generate FIRST END} it
 * writes and compiles {@code SeedN.java} in the current folder. With {@code FIRST END} it runs those classes.
 */
public abstract class Generator {
    public interface Program {
        /** Makes the program hot, gives it inputs that its profile does not expect, and describes all results. */
        String exercise(Random inputs);
    }

    private static final class Rule {
        final List<String> plain = new ArrayList<>(), nested = new ArrayList<>();
        int depthLeft, percent;
    }

    protected Random random;
    private final Map<String, Rule> rules = new HashMap<>();
    private int names;

    /** The source of a public class with this name that is a {@link Program}. */
    protected abstract String source(String name, int seed);

    public final void run(String[] args, String... javacOptions) throws Exception {
        int first = Integer.parseInt(args[args.length - 2]), end = Integer.parseInt(args[args.length - 1]);
        if (args[0].equals("generate")) {
            generate(first, end, javacOptions);
            return;
        }
        for (int seed = first; seed < end; seed++) {
            Program program = (Program) Class.forName("Seed" + seed).getConstructor().newInstance();
            System.out.println("seed " + seed + ": " + program.exercise(randomFor(~seed)));
        }
    }

    /** The first numbers of a plain {@link Random} are alike for neighbouring seeds. */
    private static Random randomFor(int seed) {
        return new Random(new SplittableRandom(seed).nextLong());
    }

    private void generate(int first, int end, String[] javacOptions) throws Exception {
        List<String> arguments = new ArrayList<>(List.of("-nowarn", "-proc:none", "-XDignore.symbol.file", "-d", "."));
        arguments.addAll(List.of(javacOptions));
        for (int seed = first; seed < end; seed++) {
            random = randomFor(seed);
            rules.clear();
            names = 0;
            arguments.add(Files.writeString(Path.of("Seed" + seed + ".java"), source("Seed" + seed, seed)).toString());
        }
        System.exit(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments.toArray(new String[0])));
    }

    /** Adds alternatives for {@code #name}. In each use of one, {@code @} stands for a number that makes names unique. */
    protected final void rule(String name, String... alternatives) {
        rules.computeIfAbsent(name, key -> new Rule()).plain.addAll(List.of(alternatives));
    }

    /** Adds alternatives that may hold {@code #name} again. They are chosen this often, down to this depth. */
    protected final void nested(String name, int depth, int percent, String... alternatives) {
        Rule rule = rules.computeIfAbsent(name, key -> new Rule());
        rule.nested.addAll(List.of(alternatives));
        rule.depthLeft = depth;
        rule.percent = percent;
    }

    /** Replaces each {@code #name} with one of its alternatives, and {@code #9} with a number below 9. */
    protected final String expand(String text) {
        return Pattern.compile("#(\\w+)").matcher(text).replaceAll(match -> Matcher.quoteReplacement(choose(match.group(1))));
    }

    private String choose(String name) {
        if (Character.isDigit(name.charAt(0))) return String.valueOf(random.nextInt(Integer.parseInt(name)));
        Rule rule = rules.get(name);
        if (rule == null) throw new IllegalArgumentException("no rule for #" + name);
        List<String> alternatives = rule.depthLeft > 0 && random.nextInt(100) < rule.percent ? rule.nested : rule.plain;
        rule.depthLeft--;
        String text = expand(alternatives.get(random.nextInt(alternatives.size())).replace("@", String.valueOf(names++)));
        rule.depthLeft++;
        return text;
    }

    /** About a third of the alternatives. With all of them in every program, one would always defeat the optimiser. */
    protected final String[] some(String... alternatives) {
        List<String> kept = new ArrayList<>(List.of(oneOf(alternatives)));
        for (String alternative : alternatives) {
            if (random.nextInt(3) == 0) kept.add(alternative);
        }
        return kept.toArray(new String[0]);
    }

    protected final String oneOf(String... alternatives) {
        return alternatives[random.nextInt(alternatives.length)];
    }

    /** Folds a value into a digest, so that a change in any of its bits stays visible. */
    public static long mix(long digest, long value) {
        long product = (digest ^ value) * 0x2545_f491_4f6c_dd1dL + 1;
        return product ^ product >>> 32;
    }
}
