/* The native half of GuardedStacks.java. */
#include <jni.h>

JNIEXPORT jlong Java_GuardedStacks_stackAddress(JNIEnv *env, jclass self) {
    return (jlong) __builtin_frame_address(0);
}
