/* The native half of FloatMode.java. */
#include <jni.h>
#include <pthread.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#else
/* A mode is named by its MXCSR. Few Arm processors can trap, so that mode is one with default NaNs instead. */
static const unsigned MODES[][2] = {{0x1f80, 0}, {0x9fc0, 1 << 24}, {0x5f80, 1 << 22}, {0, 1 << 25}};

static unsigned translate(unsigned value, int from) {
    for (int i = 0; i < 4; i++) {
        if (MODES[i][from] == value) return MODES[i][!from];
    }
    return -1;
}

static unsigned _mm_getcsr(void) { return translate(__builtin_aarch64_get_fpcr(), 1); }
static void _mm_setcsr(unsigned mode) { __builtin_aarch64_set_fpcr(translate(mode, 0)); }
#endif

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
