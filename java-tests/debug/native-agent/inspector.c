// An agent that is attached to a running VM, and asks it about classes, objects and threads.
#define _GNU_SOURCE
#include <jvmti.h>
#include <stdio.h>
#include <string.h>

static jvmtiEnv *ti;

#define TI(function, ...) (*ti)->function(ti, __VA_ARGS__)

static const char *name_of(jvmtiError error) {
    char *name;
    TI(GetErrorName, error, &name);
    return name;
}

static void JNICALL on_file(jvmtiEnv *env, JNIEnv *jni, jclass class, jobject loader, const char *name, jobject domain, jint length,
                            const unsigned char *bytes, jint *new_length, unsigned char **new_bytes) {
    if (class && TI(Allocate, *new_length = length, new_bytes) == 0) {
        memcpy(memmem(memcpy(*new_bytes, bytes, length), length, "plain", 5), "fancy", 5);
    }
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities wanted = {.can_tag_objects = 1, .can_get_line_numbers = 1, .can_get_source_file_name = 1, .can_suspend = 1,
        .can_signal_thread = 1, .can_get_monitor_info = 1, .can_retransform_classes = 1};
    jvmtiCapabilities too_late = {.can_generate_breakpoint_events = 1};
    jvmtiEventCallbacks callbacks = {.ClassFileLoadHook = on_file};
    jvmtiPhase phase;
    jrawMonitorID monitor;
    if (strcmp(options, "refuse") == 0) return 17;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if ((*vm)->GetEnv(vm, (void **) &ti, JVMTI_VERSION_1_2) || TI(AddCapabilities, &wanted) || TI(GetPhase, &phase)) return 1;
    printf("phase %d, late capability %s\n", phase, name_of(TI(AddCapabilities, &too_late)));
    printf("without it %s\n", name_of(TI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_BREAKPOINT, NULL)));
    printf("late property %s\n", name_of(TI(SetSystemProperty, "java.home", "/")));
    printf("no result %s\n", name_of(TI(GetPhase, NULL)));
    TI(CreateRawMonitor, "test", &monitor);
    printf("not entered %s\n", name_of(TI(RawMonitorExit, monitor)));
    printf("waited %s\n", name_of(TI(RawMonitorEnter, monitor) || TI(RawMonitorWait, monitor, 1) || TI(RawMonitorExit, monitor)));
    return TI(SetEventCallbacks, &callbacks, sizeof callbacks) || TI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
}

JNIEXPORT void JNICALL Java_Inspected_describe(JNIEnv *jni, jclass own, jclass class) {
    char *name, *descriptor, *generic, *file = "";
    jint status, modifiers, count, size, line_count;
    jfieldID *fields;
    jmethodID *methods;
    jvmtiLineNumberEntry *lines;
    TI(GetClassSignature, class, &name, &generic);
    TI(GetClassStatus, class, &status);
    TI(GetClassModifiers, class, &modifiers);
    const char *error = name_of(TI(GetSourceFileName, class, &file));
    printf("%s %s, status %d, modifiers %x, file %s %s\n", name, generic ? generic : "-", status, modifiers & ~0x20, file, error);
    TI(GetClassFields, class, &count, &fields);
    for (int i = 0; i < count; i++) {
        TI(GetFieldName, class, fields[i], &name, &descriptor, &generic);
        printf("  %s %s %s\n", name, descriptor, generic ? generic : "-");
    }
    TI(GetClassMethods, class, &count, &methods);
    for (int i = 0; i < count; i++) {
        TI(GetMethodName, methods[i], &name, &descriptor, NULL);
        TI(GetMethodModifiers, methods[i], &modifiers);
        TI(GetArgumentsSize, methods[i], &size);
        TI(GetLineNumberTable, methods[i], &line_count, &lines);
        if (name[0] != '<') printf("  %s%s, modifiers %x, %d words, line %d\n", name, descriptor, modifiers, size, lines[0].line_number);
    }
}

static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag, jlong referrer_class_tag,
                                 jlong size, jlong *tag, jlong *referrer_tag, jint length, void *data) {
    if (kind == JVMTI_HEAP_REFERENCE_CLASS) return 0;
    *tag = *referrer_tag + 1;
    printf("reference %d at %d from %d, length %d\n", kind, info->field.index, (int) *referrer_tag, length);
    return JVMTI_VISIT_OBJECTS;
}

static jint JNICALL on_number(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag, jlong *tag, jvalue value,
                              jvmtiPrimitiveType type, void *data) {
    *(jint *) data = 100 * info->field.index + value.i;
    return 0;
}

JNIEXPORT void JNICALL Java_Inspected_follow(JNIEnv *jni, jclass own, jobject start) {
    jvmtiHeapCallbacks callbacks = {.heap_reference_callback = on_reference, .primitive_field_callback = on_number};
    jlong deepest = 3;
    jint number, count;
    TI(SetTag, start, 1);
    TI(FollowReferences, 0, NULL, start, &callbacks, &number);
    TI(GetObjectsWithTags, 1, &deepest, &count, NULL, NULL);
    printf("number %d, deepest %d\n", number, count);
}

JNIEXPORT void JNICALL Java_Inspected_describeThread(JNIEnv *jni, jclass own, jthread thread, jobject lock) {
    jvmtiThreadInfo info;
    jvmtiThreadGroupInfo group;
    jvmtiMonitorUsage usage;
    jvmtiFrameInfo oldest;
    jint state, count;
    char *name;
    TI(GetThreadInfo, thread, &info);
    TI(GetThreadGroupInfo, info.thread_group, &group);
    TI(SuspendThread, thread);
    TI(GetThreadState, thread, &state);
    TI(GetStackTrace, thread, -1, 1, &oldest, &count);
    TI(GetMethodName, oldest.method, &name, NULL, NULL);
    printf("%s in %s, priority %d, state %x, from %s, again %s\n", info.name, group.name, info.priority, state, name, name_of(TI(SuspendThread, thread)));
    TI(GetObjectMonitorUsage, lock, &usage);
    printf("entered %d times, %d waiting\n", usage.entry_count, usage.notify_waiter_count);
    TI(GetObjectMonitorUsage, info.thread_group, &usage);
    printf("a free monitor has lists: %d\n", usage.waiters || usage.notify_waiters);
    TI(InterruptThread, thread);
    TI(ResumeThread, thread);
}

JNIEXPORT jint JNICALL Java_Inspected_retransform(JNIEnv *jni, jclass own, jclass class) { return TI(RetransformClasses, 1, &class); }
