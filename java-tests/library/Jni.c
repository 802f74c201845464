/* The native half of Jni.java. */
#include <jni.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#define J (*env)
#define MIXED "(BJFDCLjava/lang/Object;)Ljava/lang/String;"

static JavaVM *vm;
static jclass jni_class;
static jobject strong_reference;
static jweak weak_reference;

static jint registered(JNIEnv *env, jclass type, jint value) { return value + 1; }

JNIEXPORT jint JNI_OnLoad(JavaVM *loaded_by, void *reserved) {
    JNIEnv *env;
    vm = loaded_by;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) != JNI_OK) return JNI_ERR;
    jni_class = J->NewGlobalRef(env, J->FindClass(env, "Jni"));
    JNINativeMethod method = {"registered", "(I)I", registered};
    return J->RegisterNatives(env, jni_class, &method, 1) == JNI_OK ? JNI_VERSION_10 : JNI_ERR;
}

static void call_static(JNIEnv *env, const char *name) {
    J->CallStaticVoidMethod(env, jni_class, J->GetStaticMethodID(env, jni_class, name, "()V"));
}

JNIEXPORT jdouble Java_Jni_many(JNIEnv *env, jclass type, jint a, jdouble b, jlong c, jfloat d, jbyte e, jdouble f,
                                jshort g, jfloat h, jchar i, jdouble j, jboolean k, jdouble l, jintArray m, jdouble n,
                                jlong o, jfloat p, jdouble q, jint r, jfloat s) {
    double values[] = {a, b, c, d, e, f, g, h, i, j, k, l, J->GetArrayLength(env, m), n, o, p, q, r, s};
    double sum = 0;
    for (int at = 0; at < 19; at++) sum += values[at] * (at + 1);
    return sum;
}

JNIEXPORT jint Java_Jni_over__I(JNIEnv *env, jclass type, jint value) { return -value; }
JNIEXPORT jint Java_Jni_over___3Ljava_lang_String_2(JNIEnv *env, jclass type, jobjectArray values) {
    return J->GetArrayLength(env, values);
}
JNIEXPORT jint Java_Jni_under_1score_08336(JNIEnv *env, jclass type) { return 8336; }
JNIEXPORT jbyte Java_Jni_narrowByte(JNIEnv *env, jclass type, jint value) { return value; }
JNIEXPORT jchar Java_Jni_narrowChar(JNIEnv *env, jclass type, jint value) { return value; }
JNIEXPORT jfloat Java_Jni_half(JNIEnv *env, jclass type, jfloat value) { return value / 2; }

/* notify() throws unless the VM has entered the monitor for this synchronized method. */
JNIEXPORT jboolean Java_Jni_locked(JNIEnv *env, jobject self) {
    if (J->MonitorEnter(env, self) != JNI_OK || J->MonitorExit(env, self) != JNI_OK) return JNI_FALSE;
    J->CallVoidMethod(env, self, J->GetMethodID(env, jni_class, "notify", "()V"));
    return JNI_TRUE;
}

JNIEXPORT void Java_Jni_doubleFields(JNIEnv *env, jobject self) {
    jclass type = J->GetObjectClass(env, self);
    jfieldID id;
#define DOUBLE(Type, name, descriptor)                \
    id = J->GetFieldID(env, type, name, descriptor); \
    J->Set##Type##Field(env, self, id, J->Get##Type##Field(env, self, id) * 2)
    DOUBLE(Byte, "b", "B");
    DOUBLE(Char, "c", "C");
    DOUBLE(Short, "s", "S");
    DOUBLE(Int, "i", "I");
    DOUBLE(Float, "f", "F");
    DOUBLE(Double, "d", "D");
    J->SetBooleanField(env, self, J->GetFieldID(env, type, "z", "Z"), JNI_TRUE);
    J->SetObjectField(env, self, J->GetFieldID(env, type, "text", "Ljava/lang/String;"), J->NewStringUTF(env, "set"));
    id = J->GetStaticFieldID(env, type, "shared", "J");
    J->SetStaticLongField(env, type, id, J->GetStaticLongField(env, type, id) << 40);
}

static jobject call_with_list(JNIEnv *env, jmethodID method, ...) {
    va_list arguments;
    va_start(arguments, method);
    jobject result = J->CallStaticObjectMethodV(env, jni_class, method, arguments);
    va_end(arguments);
    return result;
}

JNIEXPORT jobjectArray Java_Jni_calls(JNIEnv *env, jclass type, jobject receiver) {
    jmethodID who = J->GetMethodID(env, type, "who", "()Ljava/lang/String;");
    jmethodID mixed = J->GetStaticMethodID(env, type, "mixed", MIXED);
    jfieldID i = J->GetFieldID(env, type, "i", "I");
    jint constructed = J->GetIntField(env, J->NewObject(env, type, J->GetMethodID(env, type, "<init>", "(I)V"), 9), i);
    jint allocated = J->GetIntField(env, J->AllocObject(env, type), i);
    jclass derived = J->GetObjectClass(env, receiver);
    jvalue values[] = {{.b = -1}, {.j = 1LL << 40}, {.f = 1.5f}, {.d = -2.5}, {.c = 'A'}, {.l = type}};
    jobject results[] = {
        J->CallObjectMethod(env, receiver, who),
        J->CallNonvirtualObjectMethod(env, receiver, type, who),
        J->CallStaticObjectMethod(env, type, mixed, constructed, (jlong)allocated, 1.5f, -2.5, '.', NULL),
        J->CallStaticObjectMethodA(env, type, mixed, values),
        call_with_list(env, mixed, J->IsInstanceOf(env, receiver, type), (jlong)J->IsAssignableFrom(env, type, derived),
                       0.25f, 8.0, 'V', J->GetSuperclass(env, derived)),
    };
    jobjectArray array = J->NewObjectArray(env, 6, J->FindClass(env, "java/lang/Object"), type);
    for (int at = 0; at < 5; at++) J->SetObjectArrayElement(env, array, at, results[at]);
    return array;
}

JNIEXPORT jint Java_Jni_recurse(JNIEnv *env, jclass type, jint n) {
    return J->CallStaticIntMethod(env, type, J->GetStaticMethodID(env, type, "countDown", "(I)I"), n);
}

JNIEXPORT jstring Java_Jni_strings(JNIEnv *env, jclass type, jstring text) {
    char report[200], region[8] = {0};
    const char *utf = J->GetStringUTFChars(env, text, NULL);
    int length = sprintf(report, "%d %d ", J->GetStringLength(env, text), J->GetStringUTFLength(env, text));
    for (const char *byte = utf; *byte; byte++) length += sprintf(report + length, "%02x", *byte & 0xff);
    J->GetStringUTFRegion(env, text, 2, 2, region);

    const jchar *chars = J->GetStringChars(env, text, NULL);
    jstring tail = J->NewString(env, chars + 3, 3);
    J->ReleaseStringChars(env, text, chars);
    chars = J->GetStringCritical(env, tail, NULL);
    jchar first = chars[0];
    J->ReleaseStringCritical(env, tail, chars);

    sprintf(report + length, " %s %x %s", region, first, utf + 8);
    J->ReleaseStringUTFChars(env, text, utf);
    return J->NewStringUTF(env, report);
}

JNIEXPORT jlong Java_Jni_arrays(JNIEnv *env, jclass type, jintArray array) {
    jint *elements = J->GetIntArrayElements(env, array, NULL);
    elements[0] = 10;
    jdoubleArray doubles = J->NewDoubleArray(env, 3);
    J->ReleaseIntArrayElements(env, array, elements, 0);

    elements = J->GetPrimitiveArrayCritical(env, array, NULL);
    elements[1] += elements[0];
    J->ReleasePrimitiveArrayCritical(env, array, elements, 0);

    jint pair[2];
    jdouble reals[3] = {1.5, 2.5};
    J->GetIntArrayRegion(env, array, 0, 2, pair);
    J->SetIntArrayRegion(env, array, 3, 1, pair + 1);
    J->SetDoubleArrayRegion(env, doubles, 1, 2, reals);
    J->GetDoubleArrayRegion(env, doubles, 0, 3, reals);
    return reals[0] + reals[1] * 10 + reals[2] * 100;
}

JNIEXPORT void Java_Jni_raise(JNIEnv *env, jclass type, jint how) {
    jint element;
    switch (how) {
    case 0: J->ThrowNew(env, J->FindClass(env, "java/io/IOException"), "from C"); break;
    case 1: call_static(env, "fail"); break;
    case 2: J->FindClass(env, "Absent"); break;
    case 3: J->GetMethodID(env, type, "absent", "()V"); break;
    case 4: J->GetFieldID(env, type, "i", "J"); break;
    default: J->GetIntArrayRegion(env, J->NewIntArray(env, 1), 1, 1, &element);
    }
}

JNIEXPORT jobject Java_Jni_swallow(JNIEnv *env, jclass type) {
    call_static(env, "fail");
    jthrowable thrown = J->ExceptionCheck(env) ? J->ExceptionOccurred(env) : NULL;
    J->ExceptionClear(env);
    call_static(env, "collect");
    return thrown;
}

JNIEXPORT void Java_Jni_keep(JNIEnv *env, jclass type, jobject strong, jobject weak) {
    strong_reference = J->NewGlobalRef(env, strong);
    weak_reference = J->NewWeakGlobalRef(env, weak);
}

JNIEXPORT jobject Java_Jni_kept(JNIEnv *env, jclass type, jboolean strong) {
    return J->NewLocalRef(env, strong ? strong_reference : weak_reference);
}

JNIEXPORT jint Java_Jni_manyLocals(JNIEnv *env, jclass type, jint count) {
    jbyteArray arrays[count];
    jint sum = 0;
    if (J->PushLocalFrame(env, count) != JNI_OK) return -1;
    for (int at = 0; at < count; at++) arrays[at] = J->NewByteArray(env, at % 50);
    J->DeleteLocalRef(env, arrays[0]);
    call_static(env, "collect");
    for (int at = 1; at < count; at++) sum += J->GetArrayLength(env, arrays[at]);
    jobject survivor = J->PopLocalFrame(env, arrays[7]);
    return sum + J->GetArrayLength(env, survivor) + J->GetObjectRefType(env, survivor) * 1000000;
}

JNIEXPORT jobject Java_Jni_wrap(JNIEnv *env, jclass type, jobject direct) {
    static char memory[8];
    const char *source = J->GetDirectBufferAddress(env, direct);
    memory[1] = source[5] + J->GetDirectBufferCapacity(env, direct);
    return J->NewDirectByteBuffer(env, memory, sizeof memory);
}

JNIEXPORT jclass Java_Jni_define(JNIEnv *env, jclass type, jobject loader, jbyteArray array) {
    jbyte *bytes = J->GetByteArrayElements(env, array, NULL);
    jclass defined = J->DefineClass(env, "Jni$Defined", loader, bytes, J->GetArrayLength(env, array));
    J->ReleaseByteArrayElements(env, array, bytes, JNI_ABORT);
    return defined;
}

JNIEXPORT jobject Java_Jni_reflected(JNIEnv *env, jclass type, jobject method) {
    return J->ToReflectedMethod(env, type, J->FromReflectedMethod(env, method), JNI_FALSE);
}

static void *attached_thread(void *unused) {
    JNIEnv *env;
    JavaVMAttachArgs arguments = {JNI_VERSION_10, "from C", NULL};
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) != JNI_EDETACHED) return NULL;
    if ((*vm)->AttachCurrentThread(vm, (void **)&env, &arguments) != JNI_OK) return NULL;
    call_static(env, "collect"); /* Must not wait for the thread that is blocked in pthread_join. */
    call_static(env, "fromThread");
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

JNIEXPORT void Java_Jni_attach(JNIEnv *env, jclass type) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, attached_thread, NULL) == 0) pthread_join(thread, NULL);
}
