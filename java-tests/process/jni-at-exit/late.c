#include <jni.h>
#include <stdio.h>
#include <stdlib.h>

static JavaVM *vm;

static void late(void) {
    void *env;
    JavaVM *found;
    jsize count;
    printf("GetEnv %d\n", (*vm)->GetEnv(vm, &env, JNI_VERSION_1_8));
    printf("attach %d\n", (*vm)->AttachCurrentThread(vm, &env, NULL));
    printf("detach %d\n", (*vm)->DetachCurrentThread(vm));
    printf("destroy %d\n", (*vm)->DestroyJavaVM(vm));
    JNI_GetCreatedJavaVMs(&found, 1, &count);
    printf("created %d\n", count);
}

JNIEXPORT jint JNI_OnLoad(JavaVM *loading, void *reserved) {
    vm = loading;
    atexit(late);
    return JNI_VERSION_1_8;
}
