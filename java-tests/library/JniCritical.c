#include <jni.h>

JNIEXPORT void Java_JniCritical_writeAround(JNIEnv *env, jclass type, jintArray array) {
    jmethodID churn = (*env)->GetStaticMethodID(env, type, "churn", "()V");
    jint *elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    elements[0] = 1;
    (*env)->CallStaticVoidMethod(env, type, churn);
    elements[1] = 2;
    (*env)->ReleasePrimitiveArrayCritical(env, array, elements, 0);
}
