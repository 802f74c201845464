import com.sun.tools.attach.*;
import java.util.*;

/** Has an agent attached to it, which then describes its classes, threads and objects. */
public class Inspected {
    interface Sized {
        int UNIT = 4;
    }

    static class Node<T> implements Sized {
        int number = 7;
        List<T> items;
        Object next;

        synchronized String text(long count) {
            return "plain text";
        }
    }

    static native void describe(Class<?> type);

    static native void follow(Object start);

    static native void describeThread(Thread thread, Object lock);

    static native int retransform(Class<?> type);

    public static void main(String[] args) throws Exception {
        VirtualMachine vm = VirtualMachine.attach("" + ProcessHandle.current().pid());
        try {
            vm.loadAgentPath(args[0], "refuse");
        } catch (AgentInitializationException e) {
            System.out.println("refused with " + e.returnValue());
        }
        vm.loadAgentPath(args[0], "accept");
        vm.detach();

        Node<String> node = new Node<>();
        node.next = new Object[] {null, new short[3]};
        for (Class<?> type : List.of(Node.class, int[].class, int.class)) {
            describe(type);
        }
        follow(node);

        Thread waiter = new Thread(() -> {
            synchronized (node) {
                try {
                    node.wait();
                } catch (InterruptedException e) {
                    System.out.println("interrupted");
                }
            }
        }, "waiter");
        waiter.start();
        while (waiter.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        synchronized (node) {
            synchronized (node) {
                describeThread(waiter, node);
            }
        }
        waiter.join();
        System.out.println("retransformed " + retransform(Node.class) + ": " + node.text(0) + ", refused " + retransform(int.class));
    }
}
