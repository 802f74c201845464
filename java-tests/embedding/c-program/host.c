#include <jni.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static JavaVM *vm;

static jint twice(JNIEnv *env, jclass class, jint n) { return 2 * n; }

static void on_exit_hook(jint status) { printf("exit hook %d\n", status); }

static void describe(JNIEnv *env, int n) {
    jclass class = (*env)->FindClass(env, "Main");
    jmethodID method = (*env)->GetStaticMethodID(env, class, "describe", "(I)Ljava/lang/String;");
    jstring text = (*env)->CallStaticObjectMethod(env, class, method, n);
    puts((*env)->GetStringUTFChars(env, text, NULL));
}

static void *worker(void *unused) {
    JNIEnv *env;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_8, "worker", NULL};
    (*vm)->AttachCurrentThread(vm, (void **)&env, &arguments);
    describe(env, 2);
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

int main(int argc, char **argv) {
    setbuf(stdout, NULL);
    JavaVMOption options[32] = {{"exit", on_exit_hook}};
    for (int i = 2; i < argc; i++) options[i - 1].optionString = argv[i];
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, argc - 1, options, JNI_FALSE};
    JavaVMInitArgs defaults = {JNI_VERSION_1_8}, unknown = {0x7f0000};
    JavaVM *found;
    JNIEnv *env, *second;
    jsize count;

    printf("defaults %d %d\n", JNI_GetDefaultJavaVMInitArgs(&defaults), JNI_GetDefaultJavaVMInitArgs(&unknown));
    JNI_GetCreatedJavaVMs(&found, 1, &count);
    printf("%d VMs\n", count);
    int status = JNI_CreateJavaVM(&vm, (void **)&env, &arguments);
    printf("create %d\n", status);
    if (status != JNI_OK) return 1;
    JNI_GetCreatedJavaVMs(&found, 1, &count);
    printf("%d VMs, the same: %d\n", count, found == vm);
    printf("create again %d\n", JNI_CreateJavaVM(&found, (void **)&second, &arguments));

    jclass class = (*env)->FindClass(env, "Main");
    JNINativeMethod method = {"twice", "(I)I", twice};
    (*env)->RegisterNatives(env, class, &method, 1);
    describe(env, 21);
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);

    (*env)->CallStaticIntMethod(env, class, (*env)->GetStaticMethodID(env, class, "recurse", "(I)I"), 0);
    jthrowable thrown = (*env)->ExceptionOccurred(env);
    (*env)->ExceptionClear(env);
    printf("overflow %d\n", (*env)->IsInstanceOf(env, thrown, (*env)->FindClass(env, "java/lang/StackOverflowError")));

    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, "end", "(Z)V"), !strcmp(argv[1], "exit"));
    printf("destroy %d\n", (*vm)->DestroyJavaVM(vm));

    JavaVM *found;
    jsize count = -1;
    JNI_GetCreatedJavaVMs(&found, 1, &count);
    printf("afterwards: %d VMs, GetEnv %d", count, (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8));
    printf(", attach %d", (*vm)->AttachCurrentThread(vm, (void **)&env, NULL));
    printf(", destroy %d\n", (*vm)->DestroyJavaVM(vm));
    return 0;
}
