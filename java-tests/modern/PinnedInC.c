/* The native half of PinnedInC.java. */
#include <jni.h>
#include <sys/syscall.h>
#include <unistd.h>

JNIEXPORT jboolean Java_PinnedInC_guarded(JNIEnv *env, jclass self, jobject lock) {
    jmethodID work = (*env)->GetStaticMethodID(env, self, "work", "()V");
    long before = syscall(SYS_gettid);
    (*env)->MonitorEnter(env, lock);
    (*env)->CallStaticVoidMethod(env, self, work);
    (*env)->MonitorExit(env, lock);
    return syscall(SYS_gettid) == before;
}
