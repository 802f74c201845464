/* The native half of Ordering.java. It finds the instruction that touches a word, by protecting that word's page. */
#define _GNU_SOURCE
#include <jni.h>
#ifdef __aarch64__
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { ACQUIRES = 1, RELEASES = 2, IS_COMPILED = 4, FOLLOWS_FENCE = 8, BREAKPOINT = 0xd4200000 };

static char *word, *page;
static size_t page_size;
static int protection;
static pid_t watcher;
static _Atomic int is_spoilt;
static uint32_t *found, *stepped, *scratch;

static void protect(int how) { mprotect(page, page_size, how); }

static void on_fault(int signal, siginfo_t *info, void *context) {
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    if (gettid() == watcher && (size_t)((char *)info->si_addr - page) >= page_size) _exit(99);
    /* Another thread, such as the collector's, spoils the watch. */
    if (gettid() != watcher) is_spoilt = 1;
    protect(PROT_READ | PROT_WRITE);
    if (gettid() != watcher) return;
    if (info->si_addr == word) {
        found = (uint32_t *)machine->pc;
        return;
    }
    /* Another word of the page: a copy of the instruction runs, and then the watch goes on. */
    stepped = (uint32_t *)machine->pc;
    scratch[0] = *stepped;
    scratch[1] = BREAKPOINT;
    __builtin___clear_cache((char *)scratch, (char *)(scratch + 2));
    machine->pc = (uintptr_t)scratch;
}

static void on_step(int signal, siginfo_t *info, void *context) {
    ((ucontext_t *)context)->uc_mcontext.pc = (uintptr_t)(stepped + 1);
    protect(protection);
}

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    page_size = sysconf(_SC_PAGESIZE);
    scratch = mmap(NULL, page_size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    return JNI_VERSION_1_8;
}

JNIEXPORT void Java_Ordering_watch(JNIEnv *env, jclass self, jobject object, jlong offset, jboolean only_stores) {
    word = *(char **)object + offset;
    page = (char *)((uintptr_t)word & -page_size);
    watcher = gettid();
    found = NULL;
    is_spoilt = 0;
    protect(protection = only_stores ? PROT_READ : PROT_NONE);
}

static int order_of(uint32_t *at) {
    int bit22 = *at >> 22 & 1, bit15 = *at >> 15 & 1;
    if ((*at & 0x3fa07c00) == 0x08a07c00) return bit22 * ACQUIRES | bit15 * RELEASES;              /* cas */
    if ((*at & 0x3f200c00) == 0x38200000) return (*at >> 23 & 1) * ACQUIRES | bit22 * RELEASES;    /* swp, ldadd, ldapr */
    if ((*at & 0x3f200000) != 0x08000000) return 0;
    if (bit22) return bit15 * ACQUIRES;                                                            /* ldar, ldaxr */
    if (*at >> 23 & 1) return bit15 * RELEASES;                                                    /* stlr */
    do at--; while ((*at & 0x3fe00000) != 0x08400000);                                             /* stlxr, and its load */
    return bit15 * RELEASES | order_of(at);
}

static int is_access(uint32_t instruction) { return (instruction & 0x0a000000) == 0x08000000; }

JNIEXPORT jint Java_Ordering_seen(JNIEnv *env, jclass self) {
    protect(PROT_READ | PROT_WRITE);
    if (!found || is_spoilt) return -1;
    Dl_info library;
    int order = order_of(found) | (dladdr(found, &library) ? 0 : IS_COMPILED);
    for (uint32_t *at = found - 1; order & IS_COMPILED && !is_access(*at); at--) {
        if (*at == 0xd5033bbf) order |= FOLLOWS_FENCE; /* dmb ish */
    }
    return order;
}

JNIEXPORT jint Java_Ordering_getThroughJni(JNIEnv *env, jclass self, jobject object) {
    return (*env)->GetIntField(env, object, (*env)->GetFieldID(env, self, "volatileInt", "I"));
}

JNIEXPORT void Java_Ordering_setThroughJni(JNIEnv *env, jclass self, jobject object) {
    (*env)->SetIntField(env, object, (*env)->GetFieldID(env, self, "volatileInt", "I"), 1);
}

JNIEXPORT void Java_Ordering_storeThroughJni(JNIEnv *env, jclass self, jobjectArray array) {
    (*env)->SetObjectArrayElement(env, array, 1, array);
}
#endif
