import java.nio.file.Path;
import java.util.*;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import jdk.jfr.consumer.*;

public class Read {
    static List<RecordedEvent> all;

    static Stream<RecordedEvent> of(String type) {
        return all.stream().filter(event -> event.getEventType().getName().equals("jdk." + type));
    }

    static void show(String type, Predicate<RecordedEvent> filter, Function<RecordedEvent, Object> describe) {
        System.out.println(type + " " + of(type).filter(filter).map(describe).distinct().toList());
    }

    static String top(RecordedEvent event) {
        RecordedMethod method = event.getStackTrace().getFrames().get(0).getMethod();
        return method.getType().getName() + "." + method.getName();
    }

    static Predicate<RecordedEvent> names(String field, String type) {
        return event -> event.getClass(field) != null && event.getClass(field).getName().equals(type);
    }

    static void mostly(String type, String thread) {
        var counts = of(type).filter(event -> "worker".equals(event.getThread(thread).getJavaName()))
                .collect(Collectors.groupingBy(Read::top, Collectors.counting()));
        System.out.println(type + " mostly in " + Collections.max(counts.entrySet(), Map.Entry.comparingByValue()).getKey());
    }

    public static void main(String[] args) throws Exception {
        all = RecordingFile.readAllEvents(Path.of(args[0]));
        mostly("ExecutionSample", "sampledThread");
        mostly("ObjectAllocationSample", "eventThread");
        show("JavaMonitorEnter", names("monitorClass", "Main$Gate"), it -> it.getThread().getJavaName() + " " + top(it));
        show("JavaMonitorWait", names("monitorClass", "Main$Gate"), it -> it.getDuration("timeout") + " " + it.getBoolean("timedOut"));
        show("ThreadPark", names("parkedClass", "Main$Gate"), it -> it.getDuration("timeout") + " " + top(it));
        show("ThreadSleep", it -> it.getDuration("time").toMillis() == 43,
                it -> it.getStackTrace().getFrames().size() + " frames, cut " + it.getStackTrace().isTruncated());
        show("ThreadStart", it -> it.getThread("thread") != null && "contender".equals(it.getThread("thread").getJavaName()), it -> it.getThread("thread").getThreadGroup().getName());
        show("ClassLoad", names("loadedClass", "Main$Loaded"), it -> it.<RecordedClassLoader>getValue("definingClassLoader").getName());
        show("JavaExceptionThrow", it -> "made here".equals(it.getString("message")), it -> it.getClass("thrownClass").getName());
        show("GarbageCollection", it -> it.getString("cause").equals("System.gc()"), it -> it.getDuration("sumOfPauses").toNanos() > 0);
        show("SystemGC", it -> true, it -> it.getThread().getJavaName() + " " + top(it));
        show("ClassUnload", names("unloadedClass", "Main$Unloaded"), it -> it.toString().contains("Main$Unloaded"));
        show("GCHeapSummary", it -> it.getString("when").equals("After GC"), it -> it.getLong("heapSpace.reservedSize") >> 20);
        show("GCHeapConfiguration", it -> true, it -> it.getLong("maxSize") >> 20);
        show("JVMInformation", it -> true, it -> it.getString("javaArguments"));
        show("ClassLoadingStatistics", it -> true, it -> it.getLong("loadedClassCount") > 400);
        show("CPULoad", it -> true, it -> it.getFloat("jvmUser") >= 0 && it.getFloat("machineTotal") <= 1);

        all = RecordingFile.readAllEvents(Path.of(args[1]));
        show("FileWrite", it -> "written".equals(it.getString("path")), it -> it.getLong("bytesWritten"));
    }
}
