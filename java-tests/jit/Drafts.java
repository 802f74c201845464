// vm-options: -XX:CompileThreshold=200
// jdk: 11
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Methods that grow hot while many wait to be compiled get drafts, and outlive them. Each call must count exactly once. */
public class Drafts {
    private final TreeMap<Integer, Integer> counts = new TreeMap<>();
    private final List<String> names = new ArrayList<>();
    private long calls;

    synchronized double count(long wide, int key, double factor) {
        calls++;
        counts.merge(key & 3, 1, Integer::sum);
        return wide * factor + counts.get(key & 3) + counts.firstKey() + counts.lastKey();
    }

    static synchronized int name(Drafts drafts, int number) {
        drafts.calls++;
        drafts.names.add(new StringBuilder().append('n').append(number).append("!").toString());
        return drafts.names.remove(drafts.names.size() - 1).hashCode();
    }

    /** Makes hundreds of the library's methods hot at the same time. */
    static int crowd(int round) {
        String text = String.format("%d %s %x", round, List.of(round), round);
        return Pattern.compile("[ \\[\\]]+|(a|b){2}").splitAsStream(text).sorted().mapToInt(String::length).sum();
    }

    public static void main(String[] args) {
        Drafts drafts = new Drafts();
        long checksum = 0;
        for (int round = 0; round < 200_000; round++) {
            checksum = checksum * 31 + (round < 3000 ? crowd(round) : 0);
            checksum += (long) drafts.count(round + (1L << 40), round, 0.5) + name(drafts, round);
        }
        System.out.println(checksum + " " + drafts.calls + " " + drafts.counts);
        System.out.println(Thread.holdsLock(drafts) + " " + Thread.holdsLock(Drafts.class));
    }
}
