#include <jni.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_long calls;

/* Like a static destructor that takes its time. One call may be under way when it begins. */
static void tear_down(void) {
    long before = calls;
    usleep(200 * 1000);
    printf("calls go on during exit: %s\n", calls > before + 1 ? "yes" : "no");
}

JNIEXPORT void JNICALL Java_Main_open(JNIEnv *env, jclass type) { atexit(tear_down); }

JNIEXPORT void JNICALL Java_Main_work(JNIEnv *env, jclass type) { ++calls; }
