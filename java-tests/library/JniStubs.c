#include <jni.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define STATIC(type, name, ...) JNIEXPORT type JNICALL Java_JniStubs_##name(JNIEnv *env, jclass class, ##__VA_ARGS__)
#define LENGTH(array) ((array) ? (*env)->GetArrayLength(env, array) : -1)

static jfieldID weight;

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    weight = (*env)->GetFieldID(env, (*env)->FindClass(env, "JniStubs"), "weight", "I");
    return JNI_VERSION_1_8;
}

STATIC(jlong, none) { return -1234567890123; }

STATIC(jlong, narrow, jboolean z, jbyte b, jchar c, jshort s) { return z + 2 * b + 3 * c + 4 * s; }

STATIC(jlong, ten, jint a, jarray b, jlong c, jarray d, jint e, jarray f, jlong g, jarray h, jint i, jarray j) {
    return a + 2 * LENGTH(b) + 3 * c + 4 * LENGTH(d) + 5 * e + 6 * LENGTH(f) + 7 * g + 8 * LENGTH(h) + 9 * i + 10 * LENGTH(j);
}

STATIC(jlong, eleven, jint a, jint b, jint c, jint d, jint e, jint f, jint g, jint h, jint i, jint j, jarray k) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * LENGTH(k);
}

STATIC(jdouble, mixed, jfloat a, jint b, jdouble c, jarray d, jlong e, jfloat f, jint g, jint h, jdouble i, jarray j) {
    return a + 2 * b + 3 * c + 4 * LENGTH(d) + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * LENGTH(j);
}

STATIC(jfloat, nineFloats, jfloat a, jfloat b, jfloat c, jfloat d, jfloat e, jfloat f, jfloat g, jfloat h, jfloat i) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
}

JNIEXPORT jdouble JNICALL Java_JniStubs_weighed(JNIEnv *env, jobject self, jdouble a, jarray b, jfloat c) {
    return (*env)->GetIntField(env, self, weight) + 2 * a + 3 * LENGTH(b) + 4 * c;
}

STATIC(jboolean, isLocked) {
    jclass thread = (*env)->FindClass(env, "java/lang/Thread");
    jmethodID holds = (*env)->GetStaticMethodID(env, thread, "holdsLock", "(Ljava/lang/Object;)Z");
    return (*env)->CallStaticBooleanMethod(env, thread, holds, class);
}

/* These leave bits above the declared type. */
STATIC(jint, toByte, jint value) { return value; }
STATIC(jint, toBoolean, jint value) { return value; }

STATIC(jobject, ownClass) { return (*env)->GetObjectRefType(env, class) == JNILocalRefType ? class : NULL; }

STATIC(jint, failIfOdd, jint value) {
    if (value % 2) (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalStateException"), "odd");
    return value;
}

STATIC(jint, rebound) { return 1; }

static jint two(JNIEnv *env, jclass class) { return 2; }

STATIC(void, rebind, jboolean is_registered) {
    JNINativeMethod method = {"rebound", "()I", (void *) two};
    if (is_registered) (*env)->RegisterNatives(env, class, &method, 1);
    else (*env)->UnregisterNatives(env, class);
}

STATIC(jint, nest, jarray kept, jint depth) {
    jmethodID again = (*env)->GetStaticMethodID(env, class, "again", "([II)I");
    jarray first = (*env)->NewLocalRef(env, kept);
    for (int i = 0; i < 70; i++) (*env)->DeleteLocalRef(env, (*env)->NewLocalRef(env, class));
    (*env)->PushLocalFrame(env, 4);
    jarray second = (*env)->NewIntArray(env, 10 * depth);
    jint inner = (*env)->CallStaticIntMethod(env, class, again, kept, depth);
    second = (*env)->PopLocalFrame(env, second);
    (*env)->PushLocalFrame(env, 80);
    for (int i = 0; i < 70; i++) (*env)->NewLocalRef(env, class);
    return 100 * inner + LENGTH(first) + LENGTH(second);
}

JNIEXPORT void JNICALL Java_JniStubs_count(JNIEnv *env, jobject self, jintArray array) {
    jint first;
    (*env)->SetIntField(env, self, weight, (*env)->GetIntField(env, self, weight) + 1);
    (*env)->GetIntArrayRegion(env, array, 0, 1, &first);
    first++;
    (*env)->SetIntArrayRegion(env, array, 0, 1, &first);
}
