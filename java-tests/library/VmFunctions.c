#include <jni.h>

jboolean JVM_IsInterface(JNIEnv *, jclass);
jboolean JVM_AreNestMates(JNIEnv *, jclass, jclass);
jboolean JVM_HoldsLock(JNIEnv *, jclass, jobject);
jboolean JVM_DesiredAssertionStatus(JNIEnv *, jclass, jclass);
jint JVM_GetClassModifiers(JNIEnv *, jclass);
jint JVM_GetArrayLength(JNIEnv *, jobject);
jint JVM_IHashCode(JNIEnv *, jobject);
jint JVM_FindSignal(const char *);
jlong JVM_MaxMemory(void);
jobject JVM_CurrentThread(JNIEnv *, jclass);
jobject JVM_GetClassDeclaredFields(JNIEnv *, jclass, jboolean);
jobject JVM_GetArrayElement(JNIEnv *, jobject, jint);
jobject JVM_NewArray(JNIEnv *, jclass, jint);
jobject JVM_GetTemporaryDirectory(JNIEnv *);
jobject JVM_InvokeMethod(JNIEnv *, jobject, jobject, jobject);
void JVM_ArrayCopy(JNIEnv *, jclass, jobject, jint, jobject, jint, jint);
void JVM_GC(void);

JNIEXPORT jlong JNICALL Java_VmFunctions_number(JNIEnv *env, jclass class, jint which, jobject object) {
    switch (which) {
        case 0: return JVM_IsInterface(env, object);
        case 1: return JVM_AreNestMates(env, class, object);
        case 2: return JVM_HoldsLock(env, class, object);
        case 3: return JVM_DesiredAssertionStatus(env, NULL, object);
        case 4: return JVM_GetClassModifiers(env, object);
        case 5: return JVM_GetArrayLength(env, object);
        case 6: return JVM_IHashCode(env, object);
        case 7: return JVM_FindSignal("TERM");
        default: JVM_GC(); return JVM_MaxMemory();
    }
}

JNIEXPORT jobject JNICALL Java_VmFunctions_object(JNIEnv *env, jclass class, jint which, jobject object) {
    switch (which) {
        case 0: return JVM_CurrentThread(env, class);
        case 1: return JVM_GetClassDeclaredFields(env, object, JNI_TRUE);
        case 2: return JVM_GetArrayElement(env, object, 1);
        case 3: return JVM_NewArray(env, object, 2);
        case 4: return JVM_GetTemporaryDirectory(env);
        case 5: return JVM_InvokeMethod(env, object, class, NULL);
        default: JVM_ArrayCopy(env, class, object, 0, object, 1, 2); return object;
    }
}
