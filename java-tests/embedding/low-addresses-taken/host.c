#include <jni.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
    size_t start = 1 << 20, end = (size_t)atoi(argv[1]) << 30;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (mmap((void *)start, end - start, PROT_NONE, flags, -1, 0) != (void *)start) return 2;

    JavaVMOption options[] = {{"-Xmx64m"}, {"-Djava.class.path=out"}};
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, 2, options, JNI_FALSE};
    JavaVM *vm;
    JNIEnv *env;
    if (JNI_CreateJavaVM(&vm, (void **)&env, &arguments) != JNI_OK) return 3;
    jclass main = (*env)->FindClass(env, "Main");
    (*env)->CallStaticVoidMethod(env, main, (*env)->GetStaticMethodID(env, main, "run", "()V"));
    return (*env)->ExceptionCheck(env) || (*vm)->DestroyJavaVM(vm) != JNI_OK;
}
