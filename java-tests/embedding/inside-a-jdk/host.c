#include <jni.h>
#include <stdio.h>

int main(void) {
    JavaVM *vm;
    JNIEnv *env;
    if (JNI_CreateJavaVM(&vm, (void **) &env, &(JavaVMInitArgs) {.version = JNI_VERSION_1_8}) != JNI_OK) {
        return 1;
    }
    jclass system = (*env)->FindClass(env, "java/lang/System");
    jmethodID get = (*env)->GetStaticMethodID(env, system, "getProperty", "(Ljava/lang/String;)Ljava/lang/String;");
    jstring home = (*env)->CallStaticObjectMethod(env, system, get, (*env)->NewStringUTF(env, "java.home"));
    puts((*env)->GetStringUTFChars(env, home, NULL));
    return 0;
}
