// vm-options: -Xbatch
/** A variable that is stepped by another, which itself only follows the counter. */
public class FollowerSums {
    static int sum(int count, int first) {
        int odd = first, total = first;
        for (int i = 0; i < count; i++) {
            total += odd;
            odd += 2;
        }
        return total;
    }

    static int reversed(int count, int first) {
        int total = first, odd = first;
        for (int i = 0; i < count; i++) {
            total += odd;
            odd += 2;
        }
        return total;
    }

    public static void main(String[] args) {
        long all = 0;
        for (int round = 0; round < 20_000; round++) all = all * 31 + sum(round & 3, round) - 7 * reversed(round & 3, round);
        System.out.println(all);
    }
}
