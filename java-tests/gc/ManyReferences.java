// So many weak references die at once that they are cleared beside the program. All those to one object still go
// together, and a string that is taken back from the intern table meanwhile is as alive as any other.
// vm-options: -Xmx96m -Xmn2m -XX:MaxGCPauseMillis=1
// modes: default comp gc-stress
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

public class ManyReferences {
    static final int COUNT = 30_000;
    static Object[] churned = new Object[4000];
    static int cursor, split, lost, forgotten;

    static void churn(int count) {
        for (int i = 0; i < count; i++) {
            churned[cursor++ % churned.length] = new byte[1000];
        }
    }

    static String name(int round, int index) {
        return (round + " " + index).intern();
    }

    static void run(int round) {
        List<String> held = new ArrayList<>();
        List<WeakReference<String>> first = new ArrayList<>(), second = new ArrayList<>();
        Map<String, Integer> map = new WeakHashMap<>();
        for (int i = 0; i < COUNT; i++) {
            held.add(name(round, i));
            first.add(new WeakReference<>(held.get(i)));
            map.put(held.get(i), -1);
        }
        held.forEach(string -> second.add(new WeakReference<>(string)));
        System.gc();
        held.clear();

        // The last string is never taken back, so it tells when the others have been found dead.
        while (!first.get(COUNT - 1).refersTo(null)) {
            churn(10);
        }
        for (int i = 0; i < COUNT - 1; i++) {
            split += first.get(i).get() == second.get(i).get() ? 0 : 1;
            String string = name(round, i);
            WeakReference<String> fresh = new WeakReference<>(string);
            lost += fresh.get() == string && fresh.refersTo(string) ? 0 : 1;
            map.put(string, i);
            held.add(string);
        }
        System.gc();
        for (int i = 0; i < COUNT - 1; i++) {
            forgotten += map.getOrDefault(held.get(i), -1) == i ? 0 : 1;
        }
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 4; round++) {
            run(round);
        }
        System.out.println("references to one string that disagreed: " + split);
        System.out.println("new references that lost a live string: " + lost);
        System.out.println("mappings of live keys that were forgotten: " + forgotten);
    }
}
