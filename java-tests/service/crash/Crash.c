#define _GNU_SOURCE
#include <jni.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static volatile int zero;

static void *store_to_null(void *unused) {
    *(volatile int *) (long) zero = 1;
    return unused;
}

static int recurse(int depth) {
    volatile char frame[256] = {0};
    return zero ? 0 : recurse(depth + 1) + frame[depth & 255];
}

static pthread_barrier_t barrier;

static int hold_for_ever(struct dl_phdr_info *info, size_t size, void *unused) {
    pthread_barrier_wait(&barrier);
    return pthread_barrier_wait(&barrier);
}

/* Looking for symbols needs the lock that this takes. */
static void *lock_the_library_list(void *unused) {
    dl_iterate_phdr(hold_for_ever, unused);
    return unused;
}

JNIEXPORT void JNICALL Java_Crash_inC(JNIEnv *env, jclass class, jstring text) {
    const char *how = (*env)->GetStringUTFChars(env, text, NULL);
    pthread_t threads[4];
    if (!strcmp(how, "null")) {
        store_to_null(NULL);
    } else if (!strcmp(how, "divide")) {
        zero = 7 / zero;
        /* On AArch64 no division traps. */
        raise(SIGFPE);
    } else if (!strcmp(how, "illegal")) {
#ifdef __aarch64__
        __asm__("udf 0");
#endif
        __builtin_trap();
    } else if (!strcmp(how, "abort")) {
        abort();
    } else if (!strcmp(how, "overflow")) {
        recurse(0);
    } else if (!strcmp(how, "wild-call")) {
        ((void (*)(void)) (long) (zero + 16))();
    } else if (!strcmp(how, "deleted-handle")) {
        jstring copy = (*env)->NewLocalRef(env, text);
        (*env)->MonitorEnter(env, copy);
        (*env)->GetArrayLength(env, copy);
    } else if (!strcmp(how, "threads")) {
        for (int index = 0; index < 4; index++) {
            pthread_create(&threads[index], NULL, store_to_null, NULL);
        }
        pthread_join(threads[0], NULL);
    } else if (!strcmp(how, "locked")) {
        pthread_barrier_init(&barrier, NULL, 2);
        pthread_create(&threads[0], NULL, lock_the_library_list, NULL);
        pthread_barrier_wait(&barrier);
        store_to_null(NULL);
    }
}
