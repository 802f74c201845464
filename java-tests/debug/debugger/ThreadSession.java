import com.sun.jdi.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;

/** Monitor events, a step over a call that gives up the processor, and the frames of a thread that is parked. */
class ThreadSession {
    static void run(String[] launcher, String kind) throws Exception {
        Debugger debugger = new Debugger(launcher, "Rivals", kind);
        EventRequestManager requests = debugger.requests;
        ClassType rivals = debugger.untilPrepared("Rivals");

        MonitorContendedEnterRequest contends = requests.createMonitorContendedEnterRequest();
        contends.addClassFilter(rivals);
        MonitorContendedEnterEvent contended = debugger.until(contends, MonitorContendedEnterEvent.class);
        ThreadReference rival = contended.thread();
        System.out.println(rival.name() + " contends in " + contended.location().method().name());
        MonitorWaitRequest waits = requests.createMonitorWaitRequest();
        waits.addThreadFilter(rival);
        System.out.println("waits for " + debugger.until(waits, MonitorWaitEvent.class).timeout());
        MonitorWaitedRequest wakes = requests.createMonitorWaitedRequest();
        wakes.addThreadFilter(rival);
        System.out.println("timed out " + debugger.until(wakes, MonitorWaitedEvent.class).timedout());

        debugger.until(requests.createBreakpointRequest(rivals.locationsOfLine(17).get(0)), BreakpointEvent.class);
        Debugger.show("before sleeping", rival.frame(0));
        debugger.step(rival, StepRequest.STEP_OVER);
        Debugger.show("after sleeping", rival.frame(0));
        rival.frame(0).setValue(rival.frame(0).visibleVariableByName("stage"), debugger.vm.mirrorOf(10));

        debugger.untilIn(rivals, "parked");
        System.out.println("waiting " + (rival.status() == ThreadReference.THREAD_STATUS_WAIT) + ", suspended " + rival.isSuspended());
        Debugger.show("parked", HotSession.frameOf(rival, "work"));
        debugger.finish();
    }
}
