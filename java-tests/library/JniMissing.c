#include <jni.h>
#include <string.h>

JNIEXPORT void Java_JniMissing_find(JNIEnv *env, jclass own, jclass type, jint which) {
    switch (which) {
    case 0: (*env)->GetMethodID(env, type, "misspeltInC", "()V"); break;
    case 1: (*env)->GetMethodID(env, type, "hashCode", "()V"); break;
    default: (*env)->GetStaticMethodID(env, type, "hashCode", "()I");
    }
}

JNIEXPORT void Java_JniMissing_defineWithLongName(JNIEnv *env, jclass own) {
    static char name[70000];
    memset(name, 'z', sizeof name - 1);
    (*env)->DefineClass(env, name, NULL, NULL, 0);
}
