#include <jni.h>
#include <semaphore.h>

static sem_t entered, released;

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
    return JNI_VERSION_1_8;
}

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {}
}

/* Copies `from` into `to` and adds one to each byte, with a wait in between. */
JNIEXPORT void JNICALL Java_CriticalSections_copy(JNIEnv *env, jclass type, jbyteArray from, jbyteArray to) {
    jsize length = (*env)->GetArrayLength(env, from);
    jbyte *source = (*env)->GetPrimitiveArrayCritical(env, from, NULL);
    jbyte *target = (*env)->GetPrimitiveArrayCritical(env, to, NULL);
    sem_post(&entered);
    await(&released);
    for (jsize i = 0; i < length; i++) {
        target[i] = source[i] + 1;
    }
    (*env)->ReleasePrimitiveArrayCritical(env, to, target, 0);
    (*env)->ReleasePrimitiveArrayCritical(env, from, source, JNI_ABORT);
}

JNIEXPORT void JNICALL Java_CriticalSections_awaitEntry(JNIEnv *env, jclass type) {
    await(&entered);
}

JNIEXPORT void JNICALL Java_CriticalSections_release(JNIEnv *env, jclass type) {
    sem_post(&released);
}
