// Monitors under contention: no wake-up is lost, and nothing that shares the object's header is disturbed.
// jdks: 8 11 17 21 25
// modes: default comp int
import static support.Check.*;

import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import support.Wait;

public class Contention {
    static class Cell {
        int count;

        synchronized void add() {
            count++;
        }
    }

    static volatile Cell shared = new Cell();
    static volatile boolean isDone;
    static volatile int turn;
    static Object garbage;

    /** Locks each cell, and the first again and again. */
    static int descend(Cell[] cells, int index) {
        if (index == cells.length) return Thread.holdsLock(cells[1]) ? 1 : 0;
        synchronized (cells[index]) {
            synchronized (cells[0]) {
                cells[index].count++;
                garbage = new int[50];
                return descend(cells, index + 1);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        // Each burst ends with a release that nothing follows, and some owners keep the lock until the others sleep.
        Cell cell = new Cell();
        CyclicBarrier barrier = new CyclicBarrier(5);
        Wait.inParallel(5, () -> {
            for (int burst = 0; burst < 400; burst++) {
                barrier.await();
                for (int i = 0; i < 200; i++) cell.add();
                synchronized (cell) {
                    if (burst % 8 == 0) LockSupport.parkNanos(50_000);
                    garbage = new byte[20_000];
                }
            }
        });
        System.out.println("bursts " + cell.count);

        Thread locker = Wait.start("locker", () -> {
            while (!isDone) shared.add();
        });
        int changed = 0;
        for (int i = 0; i < 200_000; i++) {
            Cell fresh = shared = new Cell();
            for (int spin = 0; spin < 100 && !isDone; spin++) changed += turn;
            int hash = fresh.hashCode();
            for (int spin = 0; spin < 20 && !isDone; spin++) changed += turn;
            changed += hash == fresh.hashCode() ? 0 : 1;
        }
        isDone = true;
        locker.join();
        System.out.println("hashes that changed " + changed);

        Cell[] cells = new Cell[70];
        for (int i = 0; i < cells.length; i++) cells[i] = new Cell();
        AtomicInteger held = new AtomicInteger();
        Wait.inParallel(3, () -> {
            for (int i = 0; i < 1500; i++) held.addAndGet(descend(cells, 0));
        });
        show("nested", () -> all(held, cells[0].count, cells[69].count, Thread.holdsLock(cells[0])));

        Thread[] players = new Thread[2];
        CyclicBarrier ready = new CyclicBarrier(3);
        for (int player = 0; player < 2; player++) {
            int own = player;
            players[own] = Wait.start("player", () -> {
                ready.await();
                for (int i = 0; i < 2000; i++) {
                    while (turn % 2 != own) LockSupport.park();
                    turn++;
                    LockSupport.unpark(players[1 - own]);
                }
            });
        }
        ready.await();
        for (Thread player : players) player.join();
        System.out.println("turns " + turn);
    }
}
