import java.awt.Canvas;
import java.awt.Color;
import java.awt.Component;
import java.awt.EventQueue;
import java.awt.Frame;
import java.awt.Graphics;
import java.awt.GridLayout;
import java.awt.Point;
import java.awt.Robot;
import java.awt.Toolkit;
import java.awt.datatransfer.Clipboard;
import java.awt.datatransfer.DataFlavor;
import java.awt.event.InputEvent;
import java.awt.event.KeyEvent;
import java.awt.event.MouseAdapter;
import java.awt.event.MouseEvent;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import javax.swing.JButton;
import javax.swing.JFrame;
import javax.swing.JPanel;
import javax.swing.JTextField;

public class Main {
    static final BlockingQueue<String> heard = new LinkedBlockingQueue<>();
    static Robot robot;

    /** It ends by itself, once the last window is gone. */
    public static void main(String[] arguments) throws Exception {
        robot = new Robot();
        heavyweight();
        lightweight();
    }

    static void heavyweight() throws Exception {
        Canvas canvas = new Canvas() {
            @Override
            public void paint(Graphics graphics) {
                graphics.setColor(Color.RED);
                graphics.fillRect(0, 0, getWidth(), getHeight());
            }
        };
        canvas.addMouseListener(new MouseAdapter() {
            @Override
            public void mouseReleased(MouseEvent event) {
                heard.add("the canvas was clicked at " + event.getX() + ", " + event.getY());
            }
        });
        Frame frame = new Frame();
        frame.add(canvas);
        show(frame, canvas, Color.RED);
        click(canvas);
        System.out.println(heard.take());
        frame.dispose();
    }

    static void lightweight() throws Exception {
        JButton button = onQueue(() -> new JButton("Press"));
        JTextField field = onQueue(JTextField::new);
        JPanel panel = onQueue(JPanel::new);
        JFrame frame = onQueue(() -> {
            button.addActionListener(event -> heard.add("the button was pressed"));
            field.addActionListener(event -> {
                field.selectAll();
                field.copy();
                heard.add("the field has " + field.getText());
            });
            panel.setBackground(Color.BLUE);
            JFrame made = new JFrame();
            made.setLayout(new GridLayout(3, 1));
            made.add(button);
            made.add(field);
            made.add(panel);
            return made;
        });
        show(frame, panel, Color.BLUE);
        click(button);
        System.out.println(heard.take());
        click(field);
        await(field::isFocusOwner);
        for (int key : new int[] {KeyEvent.VK_H, KeyEvent.VK_I, KeyEvent.VK_ENTER}) {
            robot.keyPress(key);
            robot.keyRelease(key);
        }
        System.out.println(heard.take());
        Clipboard clipboard = Toolkit.getDefaultToolkit().getSystemClipboard();
        System.out.println("the clipboard has " + clipboard.getData(DataFlavor.stringFlavor));
        frame.dispose();
    }

    /** Returns once the screen shows that the component has been painted. */
    static void show(Frame frame, Component painted, Color colour) throws Exception {
        EventQueue.invokeAndWait(() -> {
            frame.setUndecorated(true);
            frame.setBounds(50, 50, 200, 150);
            frame.setVisible(true);
        });
        await(() -> {
            Point corner = painted.getLocationOnScreen();
            return robot.getPixelColor(corner.x + 10, corner.y + 10).equals(colour);
        });
        System.out.println("the screen shows " + colour);
    }

    static void click(Component component) throws Exception {
        Point corner = onQueue(component::getLocationOnScreen);
        robot.mouseMove(corner.x + 20, corner.y + 15);
        robot.mousePress(InputEvent.BUTTON1_DOWN_MASK);
        robot.mouseRelease(InputEvent.BUTTON1_DOWN_MASK);
    }

    static void await(Callable<Boolean> condition) throws Exception {
        while (!onQueue(condition)) {
            Thread.sleep(10);
        }
    }

    static <T> T onQueue(Callable<T> work) throws Exception {
        FutureTask<T> task = new FutureTask<>(work);
        EventQueue.invokeLater(task);
        return task.get();
    }
}
