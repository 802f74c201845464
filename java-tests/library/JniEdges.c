/* The native half of JniEdges.java. */
#include <jni.h>
#include <math.h>
#include <pthread.h>
#include <stddef.h>

#define J (*env)
#define NATIVE(type, name, ...) JNIEXPORT type Java_JniEdges_##name(JNIEnv *env, jclass self, ##__VA_ARGS__)
#define TEXT(string) (string ? J->GetStringUTFChars(env, string, NULL) : NULL)
#define INTS(...) ints(env, (jint[]){__VA_ARGS__}, sizeof((jint[]){__VA_ARGS__}) / sizeof(jint))

static jintArray ints(JNIEnv *env, jint *values, jsize count) {
    jintArray array = J->NewIntArray(env, count);
    J->SetIntArrayRegion(env, array, 0, count, values);
    return array;
}

NATIVE(jlong, staticId, jclass type, jstring name, jstring descriptor) {
    return (jlong)J->GetStaticMethodID(env, type, TEXT(name), TEXT(descriptor));
}

NATIVE(jint, callStatic, jclass type, jlong method) { return J->CallStaticIntMethod(env, type, (jmethodID)method); }

NATIVE(jint, call, jobject receiver, jclass type, jstring name, jstring descriptor, jboolean dispatch) {
    jmethodID method = J->GetMethodID(env, type, TEXT(name), TEXT(descriptor));
    if (!method) return 0;
    return dispatch ? J->CallIntMethod(env, receiver, method) : J->CallNonvirtualIntMethod(env, receiver, type, method);
}

NATIVE(jboolean, hasField, jclass type, jstring name, jstring descriptor, jboolean is_static) {
    return (is_static ? J->GetStaticFieldID : J->GetFieldID)(env, type, TEXT(name), TEXT(descriptor)) != NULL;
}

/* The library is not linked with libm. */
NATIVE(jdouble, cubeRoot, jdouble x) { return cbrt(x); }

NATIVE(jclass, find, jstring name) { return J->FindClass(env, TEXT(name)); }
NATIVE(jclass, superclass, jclass type) { return J->GetSuperclass(env, type); }
NATIVE(jobject, allocate, jclass type) { return J->AllocObject(env, type); }
NATIVE(jstring, decode, jbyteArray text) { return J->NewStringUTF(env, (char *)J->GetByteArrayElements(env, text, NULL)); }
NATIVE(jstring, ofLength, jint length) { return J->NewString(env, NULL, length); }
NATIVE(jboolean, hasChars, jstring text) { return J->GetStringChars(env, text, NULL) || J->GetStringUTFChars(env, text, NULL); }

NATIVE(void, setFlag, jobject base, jint value) {
    J->SetBooleanField(env, base, J->GetFieldID(env, J->GetObjectClass(env, base), "flag", "Z"), value);
}

NATIVE(jint, throwNew, jclass type, jobjectArray thrown) {
    jint status = J->ThrowNew(env, type, "message");
    jthrowable exception = J->ExceptionOccurred(env);
    J->ExceptionClear(env);
    J->SetObjectArrayElement(env, thrown, 0, exception);
    return status;
}

NATIVE(jintArray, references, jobject argument) {
    jobject local = J->NewLocalRef(env, argument), global = J->NewGlobalRef(env, argument);
    jweak weak = J->NewWeakGlobalRef(env, argument);
    jboolean unpopped = J->PopLocalFrame(env, local) == local;
    jstring later = J->NewStringUTF(env, "later");
    J->DeleteLocalRef(env, NULL);
    J->DeleteGlobalRef(env, NULL);
    /* The return pops this frame. */
    J->PushLocalFrame(env, 0);
    return INTS(J->GetObjectRefType(env, NULL), J->GetObjectRefType(env, argument), J->GetObjectRefType(env, local),
                J->GetObjectRefType(env, global), J->GetObjectRefType(env, weak), unpopped,
                J->IsSameObject(env, local, argument), J->GetStringLength(env, later), J->EnsureLocalCapacity(env, -1),
                J->PushLocalFrame(env, -1), J->NewGlobalRef(env, NULL) == NULL, J->NewWeakGlobalRef(env, NULL) == NULL);
}

/* Takes the next reference and drops the one before, as a walk along a list does. */
NATIVE(jint, distinctPlaces, jboolean in_frames, jint count) {
    jobject places[256], current = J->NewLocalRef(env, self);
    int distinct = 0;
    while (count-- && distinct < 256) {
        if (in_frames) J->PushLocalFrame(env, 4);
        jobject next = J->NewLocalRef(env, current);
        J->DeleteLocalRef(env, current);
        current = in_frames ? J->PopLocalFrame(env, next) : next;
        int at = 0;
        while (at < distinct && places[at] != current) at++;
        if (at == distinct) places[distinct++] = current;
    }
    return distinct;
}

NATIVE(jboolean, deleteEveryOther, jobjectArray objects) {
    static jobject held[3000];
    J->EnsureLocalCapacity(env, 3000);
    for (int at = 0; at < 3000; at++) held[at] = J->GetObjectArrayElement(env, objects, at);
    for (int round = 0; round < 7; round++) {
        for (int at = round % 2; at < 3000; at += 2) J->DeleteLocalRef(env, held[at]);
        for (int at = round % 2; at < 3000; at += 2) held[at] = J->GetObjectArrayElement(env, objects, at);
    }
    J->CallStaticVoidMethod(env, self, J->GetStaticMethodID(env, self, "collect", "()V"));
    for (int at = 0; at < 3000; at++) {
        if (!J->IsSameObject(env, held[at], J->GetObjectArrayElement(env, objects, at))) return JNI_FALSE;
    }
    return JNI_TRUE;
}

NATIVE(jintArray, release, jintArray array, jint mode) {
    jboolean is_copy;
    jint length = J->GetArrayLength(env, array), first = 0, *elements = J->GetIntArrayElements(env, array, &is_copy);
    if (length) elements[0] = 7;
    J->ReleaseIntArrayElements(env, array, elements, mode);
    J->GetIntArrayRegion(env, array, 0, length, length ? &first : NULL);
    return INTS(elements != NULL, is_copy, first);
}

NATIVE(jlongArray, buffer, jobject buffer) {
    jlong facts[] = {J->GetDirectBufferAddress(env, buffer) != NULL, J->GetDirectBufferCapacity(env, buffer)};
    jlongArray array = J->NewLongArray(env, 2);
    J->SetLongArrayRegion(env, array, 0, 2, facts);
    return array;
}

NATIVE(jintArray, invocationInterface) {
    JavaVM *vm, *second;
    void *other;
    jsize count;
    JavaVMInitArgs unreadable = {.version = JNI_VERSION_1_8, .nOptions = 1};
    J->GetJavaVM(env, &vm);
    JNI_GetCreatedJavaVMs(NULL, 0, &count);
    return INTS(count, JNI_CreateJavaVM(&second, &other, &unreadable), (*vm)->GetEnv(vm, &other, JNI_VERSION_1_1),
                (*vm)->GetEnv(vm, &other, 0x7f0000), (*vm)->DetachCurrentThread(vm));
}

struct guest {
    JavaVM *vm;
    jint version;
    jclass type;
    jobject lock;
};

/* Detaches with a monitor entered and an exception pending. */
static void *visit(void *argument) {
    struct guest *guest = argument;
    JNIEnv *env;
    JavaVMAttachArgs arguments = {guest->version, "a\xc0\x80\xed\xa0\xbd\xed\xb8\x80", NULL};
    (*guest->vm)->AttachCurrentThread(guest->vm, (void **)&env, &arguments);
    J->MonitorEnter(env, guest->lock);
    J->CallStaticVoidMethod(env, guest->type, J->GetStaticMethodID(env, guest->type, "attached", "()V"));
    (*guest->vm)->DetachCurrentThread(guest->vm);
    return NULL;
}

NATIVE(void, attach, jint version, jobject lock) {
    struct guest guest = {NULL, version, J->NewGlobalRef(env, self), J->NewGlobalRef(env, lock)};
    pthread_t thread;
    J->GetJavaVM(env, &guest.vm);
    pthread_create(&thread, NULL, visit, &guest);
    pthread_join(thread, NULL);
}
