#include <jvmti.h>

static jvmtiEnv *ti;
static int hits;

static void JNICALL on_breakpoint(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation location) { hits++; }

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities wanted = {.can_generate_breakpoint_events = 1};
    jvmtiEventCallbacks callbacks = {.Breakpoint = on_breakpoint};
    return (*vm)->GetEnv(vm, (void **) &ti, JVMTI_VERSION_1_2) || (*ti)->AddCapabilities(ti, &wanted) ||
           (*ti)->SetEventCallbacks(ti, &callbacks, sizeof callbacks) ||
           (*ti)->SetEventNotificationMode(ti, JVMTI_ENABLE, JVMTI_EVENT_BREAKPOINT, NULL);
}

JNIEXPORT void JNICALL Java_Main_setBreakpoint(JNIEnv *jni, jclass class, jboolean is_set) {
    jmethodID marked = (*jni)->GetStaticMethodID(jni, class, "marked", "(I)I");
    (is_set ? (*ti)->SetBreakpoint : (*ti)->ClearBreakpoint)(ti, marked, 0);
}

JNIEXPORT jint JNICALL Java_Main_hits(JNIEnv *jni, jclass class) { return hits; }
