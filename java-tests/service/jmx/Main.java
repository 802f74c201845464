import com.sun.tools.attach.*;
import java.nio.file.*;
import java.util.Optional;
import javax.management.ObjectName;
import javax.management.remote.*;

/** Finds itself and connects to itself, as jconsole would. */
public class Main {
    public static void main(String[] args) throws Exception {
        String pid = Long.toString(ProcessHandle.current().pid());
        Files.writeString(Path.of("pid.txt"), pid);
        Optional<VirtualMachineDescriptor> own;
        while ((own = VirtualMachine.list().stream().filter(it -> it.id().equals(pid)).findAny()).isEmpty()) {
            Thread.sleep(50);
        }
        System.out.println("listed as " + own.get().displayName());
        VirtualMachine machine = VirtualMachine.attach(own.get());
        String address = machine.getAgentProperties().getProperty("com.sun.management.jmxremote.localConnectorAddress");
        System.out.println("already started: " + machine.startLocalManagementAgent().equals(address));
        try (JMXConnector connector = JMXConnectorFactory.connect(new JMXServiceURL(address))) {
            Object remote = connector.getMBeanServerConnection().getAttribute(new ObjectName("java.lang:type=Runtime"), "Pid");
            System.out.println("connected to itself: " + remote.toString().equals(pid));
        }
    }
}
