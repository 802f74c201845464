/* The native half of AsyncTrace.java. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <signal.h>
#include <sys/time.h>

typedef struct { jint bci; jmethodID method; } Frame;
typedef struct { JNIEnv *env; jint count; Frame *frames; } Trace;

static void (*walk)(Trace *, jint, void *);
static jmethodID inner, outer;
static volatile jint hits;

static void on_signal(int signal, siginfo_t *info, void *context) {
    Frame frames[2];
    Trace trace = {0, 0, frames};
    walk(&trace, 2, context);
    if (trace.count == 2 && frames[0].method == inner && frames[1].method == outer) hits++;
}

JNIEXPORT void JNICALL Java_AsyncTrace_start(JNIEnv *env, jclass self, jclass type) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct itimerval period = {{0, 4000}, {0, 4000}};
    walk = dlsym(dlopen("libjvm.so", RTLD_NOW | RTLD_NOLOAD), "AsyncGetCallTrace");
    inner = (*env)->GetStaticMethodID(env, type, "inner", "(J)J");
    outer = (*env)->GetStaticMethodID(env, type, "outer", "()J");
    sigaction(SIGPROF, &action, 0);
    setitimer(ITIMER_PROF, &period, 0);
}

JNIEXPORT jint JNICALL Java_AsyncTrace_hits(JNIEnv *env, jclass self) { return hits; }

JNIEXPORT void JNICALL Java_AsyncTrace_stop(JNIEnv *env, jclass self) {
    struct itimerval never = {0};
    setitimer(ITIMER_PROF, &never, 0);
}
