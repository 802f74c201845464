#include <jni.h>
#include <stdarg.h>

#define RELAY(Type, type, member, descriptor)                                                                \
    static type listed##Type(JNIEnv *env, int kind, jobject self, jclass class, jmethodID method, ...) {     \
        va_list list;                                                                                        \
        va_start(list, method);                                                                              \
        type result = kind == 0   ? (*env)->Call##Type##MethodV(env, self, method, list)                     \
                      : kind == 1 ? (*env)->CallNonvirtual##Type##MethodV(env, self, class, method, list)    \
                                  : (*env)->CallStatic##Type##MethodV(env, class, method, list);             \
        va_end(list);                                                                                        \
        return result;                                                                                       \
    }                                                                                                        \
    JNIEXPORT type JNICALL Java_JniTypes_relay##Type(JNIEnv *env, jobject self, type value) {                \
        jclass class = (*env)->GetObjectClass(env, self);                                                    \
        jfieldID field = (*env)->GetFieldID(env, class, #member, descriptor);                                \
        jfieldID shared = (*env)->GetStaticFieldID(env, class, "s" #member, descriptor);                     \
        jmethodID m = (*env)->GetMethodID(env, class, "m", "(" descriptor ")" descriptor);                   \
        jmethodID n = (*env)->GetStaticMethodID(env, class, "n", "(" descriptor ")" descriptor);             \
        (*env)->Set##Type##Field(env, self, field, value);                                                   \
        (*env)->SetStatic##Type##Field(env, class, shared, (*env)->Get##Type##Field(env, self, field));      \
        jvalue it = {.member = (*env)->GetStatic##Type##Field(env, class, shared)};                          \
        it.member = (*env)->Call##Type##Method(env, self, m, it.member);                                     \
        it.member = (*env)->CallNonvirtual##Type##Method(env, self, class, m, it.member);                    \
        it.member = (*env)->CallStatic##Type##Method(env, class, n, it.member);                              \
        it.member = (*env)->Call##Type##MethodA(env, self, m, &it);                                          \
        it.member = (*env)->CallNonvirtual##Type##MethodA(env, self, class, m, &it);                         \
        it.member = (*env)->CallStatic##Type##MethodA(env, class, n, &it);                                   \
        it.member = listed##Type(env, 0, self, class, m, it.member);                                         \
        it.member = listed##Type(env, 1, self, class, m, it.member);                                         \
        return listed##Type(env, 2, self, class, n, it.member);                                              \
    }

#define PRIMITIVE(Type, type, member, descriptor)                                                            \
    RELAY(Type, type, member, descriptor)                                                                    \
    JNIEXPORT jarray JNICALL Java_JniTypes_swap##Type(JNIEnv *env, jclass class, jarray array) {             \
        type values[3];                                                                                      \
        (void) class;                                                                                        \
        (*env)->Get##Type##ArrayRegion(env, array, 0, 3, values);                                            \
        if ((*env)->ExceptionCheck(env)) return NULL;                                                        \
        jarray result = (*env)->New##Type##Array(env, 3);                                                    \
        (*env)->Set##Type##ArrayRegion(env, result, 1, 2, values + 1);                                       \
        type *elements = (*env)->Get##Type##ArrayElements(env, result, NULL);                                \
        type middle = elements[1];                                                                           \
        elements[0] = values[0];                                                                             \
        elements[1] = elements[2];                                                                           \
        elements[2] = middle;                                                                                \
        (*env)->Release##Type##ArrayElements(env, result, elements, 0);                                      \
        return result;                                                                                       \
    }

PRIMITIVE(Boolean, jboolean, z, "Z")
PRIMITIVE(Byte, jbyte, b, "B")
PRIMITIVE(Char, jchar, c, "C")
PRIMITIVE(Short, jshort, s, "S")
PRIMITIVE(Int, jint, i, "I")
PRIMITIVE(Long, jlong, j, "J")
PRIMITIVE(Float, jfloat, f, "F")
PRIMITIVE(Double, jdouble, d, "D")
RELAY(Object, jobject, l, "Ljava/lang/Object;")

JNIEXPORT jobject JNICALL Java_JniTypes_member(JNIEnv *env, jclass class, jclass holder, jstring name_string,
                                               jstring descriptor_string, jboolean is_static) {
    char name[64], descriptor[64];
    (void) class;
    (*env)->GetStringUTFRegion(env, name_string, 0, (*env)->GetStringLength(env, name_string), name);
    (*env)->GetStringUTFRegion(env, descriptor_string, 0, (*env)->GetStringLength(env, descriptor_string), descriptor);
    if (descriptor[0] == '(') {
        jmethodID method = (is_static ? (*env)->GetStaticMethodID : (*env)->GetMethodID)(env, holder, name, descriptor);
        if (!method) return NULL;
        jobject reflected = (*env)->ToReflectedMethod(env, holder, method, is_static);
        return (*env)->FromReflectedMethod(env, reflected) == method ? reflected : NULL;
    }
    jfieldID field = (is_static ? (*env)->GetStaticFieldID : (*env)->GetFieldID)(env, holder, name, descriptor);
    if (!field) return NULL;
    jobject reflected = (*env)->ToReflectedField(env, holder, field, is_static);
    return (*env)->FromReflectedField(env, reflected) == field ? reflected : NULL;
}
