#include <jni.h>

JNIEXPORT void JNICALL Java_Main_keep(JNIEnv *env, jclass main, jobject object) {
    (*env)->NewGlobalRef(env, object);
}
