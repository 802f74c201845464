#include <jvmti.h>
#include <stdio.h>

#define TI(function, ...) (*ti)->function(ti, __VA_ARGS__)
/* Agents know the extension by HotSpot's number. */
#define MOUNT (JVMTI_MIN_EVENT_TYPE_VAL - 2)

static jvmtiEnv *ti;
static jrawMonitorID monitor;
static jmethodID mounted_in, holder;
static jlong wanted_address;
static jboolean is_generated;

static void JNICALL on_mount(jvmtiEnv *env, JNIEnv *jni, jthread thread) {
    jlocation location;
    TI(GetFrameLocation, thread, 0, &mounted_in, &location);
}

static void JNICALL on_code(jvmtiEnv *env, const char *name, const void *start, jint length) {
    is_generated |= (jlong) start <= wanted_address && wanted_address < (jlong) start + length;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities wanted = {.can_get_owned_monitor_stack_depth_info = 1, .can_tag_objects = 1, .can_support_virtual_threads = 1};
    return (*vm)->GetEnv(vm, (void **) &ti, JVMTI_VERSION) || TI(AddCapabilities, &wanted) || TI(CreateRawMonitor, "test", &monitor) ||
           TI(SetExtensionEventCallback, MOUNT, (jvmtiExtensionEvent) on_mount) || TI(SetEventNotificationMode, JVMTI_ENABLE, MOUNT, NULL);
}

static jstring name_of(JNIEnv *jni, jmethodID method) {
    char *name = "none";
    TI(GetMethodName, method, &name, NULL, NULL);
    return (*jni)->NewStringUTF(jni, name);
}

JNIEXPORT jstring JNICALL Java_Main_monitors(JNIEnv *jni, jclass own) {
    jvmtiMonitorStackDepthInfo *infos;
    char text[200] = "", *end = text, *name;
    jint count = 0;
    TI(GetOwnedMonitorStackDepthInfo, NULL, &count, &infos);
    for (int i = 0; i < count && i < 5; i++) {
        TI(GetClassSignature, (*jni)->GetObjectClass(jni, infos[i].monitor), &name, NULL);
        end += sprintf(end, " %.20s at %d", name, infos[i].stack_depth);
    }
    return (*jni)->NewStringUTF(jni, text);
}

static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag, jlong referrer_class_tag,
                                 jlong size, jlong *tag, jlong *referrer_tag, jint length, void *thread_id) {
    if (kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL && class_tag == 1 && info->stack_local.thread_id == *(jlong *) thread_id) {
        holder = info->stack_local.method;
    }
    return JVMTI_VISIT_OBJECTS;
}

JNIEXPORT jstring JNICALL Java_Main_holder(JNIEnv *jni, jclass own, jclass type, jlong thread_id) {
    jvmtiHeapCallbacks callbacks = {.heap_reference_callback = on_reference};
    TI(SetTag, type, 1);
    TI(FollowReferences, 0, NULL, NULL, &callbacks, &thread_id);
    return name_of(jni, holder);
}

JNIEXPORT jstring JNICALL Java_Main_mountedIn(JNIEnv *jni, jclass own) { return name_of(jni, mounted_in); }

JNIEXPORT jboolean JNICALL Java_Main_isGenerated(JNIEnv *jni, jclass own, jlong address) {
    jvmtiEventCallbacks callbacks = {.DynamicCodeGenerated = on_code};
    wanted_address = address;
    TI(SetEventCallbacks, &callbacks, sizeof callbacks);
    TI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_DYNAMIC_CODE_GENERATED, NULL);
    TI(GenerateEvents, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    return is_generated;
}

JNIEXPORT void JNICALL Java_Main_enter(JNIEnv *jni, jclass own) { TI(RawMonitorEnter, monitor); }

JNIEXPORT jint JNICALL Java_Main_exit(JNIEnv *jni, jclass own) { return TI(RawMonitorExit, monitor); }
