import com.sun.jdi.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;

/** The same requests, on frames that are compiled and inlined. */
class HotSession {
    static void run(String[] launcher) throws Exception {
        Debugger debugger = new Debugger(launcher, "Worker");
        VirtualMachine vm = debugger.vm;
        EventRequestManager requests = debugger.requests;
        ClassType worker = debugger.untilPrepared("Worker");

        ThreadReference thread = debugger.untilIn(worker, "stop");
        StackFrame frame = frameOf(thread, "measure");
        Debugger.show("compiled", frame);
        ObjectReference point = (ObjectReference) frame.getValue(frame.visibleVariableByName("point"));
        System.out.println("one object " + point.equals(frame.getValue(frame.visibleVariableByName("alias"))));
        point.setValue(point.referenceType().fieldByName("y"), vm.mirrorOf(10));
        frame.setValue(frame.visibleVariableByName("scale"), vm.mirrorOf(2.0));
        Debugger.show("changed", frameOf(thread, "measure"));

        debugger.untilIn(worker, "stop");
        System.out.println("monitors " + thread.ownedMonitors().size());
        stepOutTo(debugger, thread, "locked");
        thread.popFrames(thread.frame(0));
        System.out.println("dropped to " + thread.frame(0).location() + ", monitors " + thread.ownedMonitors().size());
        debugger.untilIn(worker, "stop");
        stepOutTo(debugger, thread, "locked");
        thread.forceEarlyReturn(vm.mirrorOf(42));

        debugger.untilIn(worker, "warm");
        ExceptionEvent thrown = debugger.until(requests.createExceptionRequest(null, true, false), ExceptionEvent.class);
        System.out.println("thrown at " + thrown.location() + ", caught at " + thrown.catchLocation());
        var write = debugger.until(requests.createModificationWatchpointRequest(worker.fieldByName("counter")), ModificationWatchpointEvent.class);
        System.out.println("written at " + write.location());
        debugger.untilIn(worker, "refuse");
        frame = frameOf(thread, "spin");
        frame.setValue(frame.visibleVariableByName("marker"), vm.mirrorOf(99L));
        worker.setValue(worker.fieldByName("isDone"), vm.mirrorOf(true));
        debugger.finish();
    }

    static StackFrame frameOf(ThreadReference thread, String method) throws Exception {
        return thread.frames().stream().filter(frame -> frame.location().method().name().equals(method)).findFirst().orElseThrow();
    }

    static void stepOutTo(Debugger debugger, ThreadReference thread, String method) throws Exception {
        while (!thread.frame(0).location().method().name().equals(method)) {
            debugger.step(thread, StepRequest.STEP_OUT);
        }
    }
}
