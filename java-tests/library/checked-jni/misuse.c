#include <jni.h>
#include <pthread.h>
#include <string.h>

#define J (*env)
#define IS(text) (strcmp(name, text) == 0)

static void *borrow(void *argument) {
    JNIEnv *env = argument;
    J->FindClass(env, "Main");
    return NULL;
}

static jlong answer(JNIEnv *env, jobject runtime) { return 42; }

static void correct(JNIEnv *env, jclass type, jstring text, jobject object, jintArray numbers) {
    jmethodID sum = J->GetMethodID(env, type, "sum", "(IFJDLjava/lang/String;II)D");
    double real = J->CallDoubleMethod(env, object, sum, 1, 0.5f, (jlong)20, 0.25, text, 300, 4000);
    J->ExceptionCheck(env);
    jvalue values[] = {{.i = 1}, {.f = 1}, {.j = 1}, {.d = 1}, {.l = text}, {.i = 1}, {.i = 1}};
    real += J->CallNonvirtualDoubleMethodA(env, object, type, sum, values);
    J->ExceptionCheck(env);
    J->SetDoubleField(env, object, J->GetFieldID(env, type, "real", "D"), real);

    const jchar *units = J->GetStringCritical(env, text, NULL);
    jint *elements = J->GetPrimitiveArrayCritical(env, numbers, NULL);
    elements[0] = units[0];
    J->ReleasePrimitiveArrayCritical(env, numbers, elements, 0);
    J->ReleaseStringCritical(env, text, units);
    elements = J->GetIntArrayElements(env, numbers, NULL);
    elements[1] = 20;
    J->ReleaseIntArrayElements(env, numbers, elements, JNI_COMMIT);
    elements[2] = 30;
    J->ReleaseIntArrayElements(env, numbers, elements, JNI_ABORT);

    jweak weak = J->NewWeakGlobalRef(env, text);
    J->SetStaticIntField(env, type, J->GetStaticFieldID(env, type, "shared", "I"), J->GetStringUTFLength(env, weak));
    J->DeleteWeakGlobalRef(env, weak);
    /* Returning is as good as asking for an exception. */
    J->CallStaticVoidMethod(env, type, J->GetStaticMethodID(env, type, "nothing", "()V"));
}

static void careless(JNIEnv *env, jclass type, jintArray numbers) {
    J->CallStaticVoidMethod(env, type, J->GetStaticMethodID(env, type, "nothing", "()V"));
    J->GetArrayLength(env, numbers);
    J->ThrowNew(env, J->FindClass(env, "Ljava/lang/Error;"), "pending");
    J->GetArrayLength(env, numbers);
    J->ExceptionClear(env);
    void *elements = J->GetPrimitiveArrayCritical(env, numbers, NULL);
    J->GetArrayLength(env, numbers);
    J->ReleasePrimitiveArrayCritical(env, numbers, elements, 0);
}

JNIEXPORT void Java_Main_perform(JNIEnv *env, jclass type, jstring text, jobject object, jintArray numbers) {
    char name[32] = {0};
    J->GetStringUTFRegion(env, text, 0, J->GetStringLength(env, text), name);
    if (IS("correct")) correct(env, type, text, object, numbers);
    if (IS("careless")) careless(env, type, numbers);
    if (IS("deleted-local")) {
        jobject local = J->NewLocalRef(env, object);
        J->DeleteLocalRef(env, local);
        J->GetObjectClass(env, local);
    }
    if (IS("deleted-global")) {
        jobject global = J->NewGlobalRef(env, object);
        J->DeleteGlobalRef(env, global);
        J->GetObjectClass(env, global);
    }
    if (IS("wrong-delete")) J->DeleteGlobalRef(env, object);
    if (IS("not-a-class")) J->GetFieldID(env, object, "real", "D");
    if (IS("not-a-string")) J->GetStringLength(env, object);
    if (IS("not-throwable")) J->ThrowNew(env, type, "no");
    if (IS("wrong-receiver")) J->CallIntMethod(env, object, J->GetMethodID(env, J->GetObjectClass(env, text), "length", "()I"));
    if (IS("field-type")) J->GetLongField(env, object, J->GetFieldID(env, type, "real", "D"));
    if (IS("static-field")) J->GetIntField(env, object, J->GetStaticFieldID(env, type, "shared", "I"));
    if (IS("array-type")) J->GetFloatArrayElements(env, numbers, NULL);
    if (IS("object-array")) J->GetObjectArrayElement(env, numbers, 0);
    if (IS("overrun")) {
        const char *bytes = J->GetStringUTFChars(env, text, NULL);
        ((char *)bytes)[strlen(name) + 1] = 0;
        J->ReleaseStringUTFChars(env, text, bytes);
    }
    if (IS("wrong-release")) J->ReleaseStringChars(env, text, (const jchar *)J->GetStringUTFChars(env, text, NULL));
    if (IS("class-name")) J->FindClass(env, "Ma\x80in");
    if (IS("other-thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, borrow, env);
        pthread_join(thread, NULL);
    }
    if (IS("replace-native")) {
        JNINativeMethod method = {"freeMemory", "()J", answer};
        J->RegisterNatives(env, J->FindClass(env, "java/lang/Runtime"), &method, 1);
    }
}
