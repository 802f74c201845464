#include <dlfcn.h>
#include <jni.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

static const int SIGNALS[] = {SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGPIPE, SIGXFSZ};
static volatile sig_atomic_t taken;
static volatile char *page;

static void note(int signal) { taken = signal; }

static void open_page(int signal, siginfo_t *info, void *context) {
    taken = info->si_addr == page ? signal : -1;
    mprotect((void *) page, 1, PROT_READ | PROT_WRITE);
}

static void send_all(const char *when) {
    for (size_t index = 0; index < sizeof SIGNALS / sizeof *SIGNALS; index++) {
        taken = 0;
        raise(SIGNALS[index]);
        printf("%s: signal %d reached the handler as %d\n", when, SIGNALS[index], taken);
    }
    mprotect((void *) page, 1, PROT_NONE);
    *page += 1;
    printf("%s: the write was finished after signal %d, and left %d\n", when, taken, *page);
}

static void install(void) {
    for (size_t index = 0; index < sizeof SIGNALS / sizeof *SIGNALS; index++) {
        sigaction(SIGNALS[index], &(struct sigaction) {.sa_handler = note}, NULL);
    }
    sigaction(SIGSEGV, &(struct sigaction) {.sa_sigaction = open_page, .sa_flags = SA_SIGINFO}, NULL);
}

int main(int count, char **words) {
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (count == 1) {
        install();
    }

    JavaVM *vm;
    JNIEnv *env;
    if (JNI_CreateJavaVM(&vm, (void **) &env, &(JavaVMInitArgs) {.version = JNI_VERSION_1_8}) != JNI_OK) {
        return 1;
    }
    if (count > 1) {
        install();
        struct sigaction real;
        int (*ask)(int, const struct sigaction *, struct sigaction *) = dlsym(dlopen("libc.so.6", RTLD_LAZY), "sigaction");
        ask(SIGBUS, NULL, &real);
        printf("the VM's handler is still first: %d\n", real.sa_handler != note);
    }
    send_all("running");
    (*vm)->DestroyJavaVM(vm);
    send_all("destroyed");
    return 0;
}
