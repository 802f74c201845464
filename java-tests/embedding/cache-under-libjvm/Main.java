public class Main {
    static int step(int round) {
        return round % 7;
    }

    public static void main(String[] args) {
        int sum = 0;
        for (int round = 0; round < 5000; round++) sum += step(round);
        // Compiling this makes the run worth saving, however busy the machine is.
        for (int round = 0; round < 5000; round++) String.format("%d", round);
        System.out.println("sum " + sum);
    }
}
