/* The native half of FloatMode.java. */
#include <jni.h>
#include <pthread.h>
#include <xmmintrin.h>

static JavaVM *vm;
static jclass type;

/* What GCC before 13 links into every library that is built with -ffast-math. */
__attribute__((constructor)) static void flush_to_zero(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }

static jint current_mode(void) { return _mm_getcsr() & ~0x3f; }

JNIEXPORT jint Java_FloatMode_mode(JNIEnv *env, jclass self) { return current_mode(); }
JNIEXPORT void Java_FloatMode_setMode(JNIEnv *env, jclass self, jint mode) { _mm_setcsr(mode); }

static void *call_in(void *argument) {
    jint *mode = argument;
    JNIEnv *env;
    unsigned before = _mm_getcsr();
    _mm_setcsr(*mode);
    (*vm)->AttachCurrentThread(vm, (void **)&env, NULL);
    (*env)->CallStaticVoidMethod(env, type, (*env)->GetStaticMethodID(env, type, "compute", "()V"));
    /* A thread that has Java frames stays attached. */
    (*vm)->DetachCurrentThread(vm);
    *mode = current_mode();
    _mm_setcsr(before);
    return NULL;
}

JNIEXPORT jint Java_FloatMode_callIn(JNIEnv *env, jclass self, jint mode, jboolean on_new_thread) {
    pthread_t thread;
    (*env)->GetJavaVM(env, &vm);
    type = (*env)->NewGlobalRef(env, self);
    if (on_new_thread) {
        pthread_create(&thread, NULL, call_in, &mode);
        pthread_join(thread, NULL);
    } else {
        call_in(&mode);
    }
    return mode;
}
