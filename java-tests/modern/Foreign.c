#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>

typedef struct { double x; int64_t n; } Mixed;
typedef struct { float a, b, c; } Floats;
typedef struct { int64_t low, high; } Pair;
typedef struct { int64_t words[5]; } Large;

Mixed mixed(Mixed m, int by) { return (Mixed){m.x * by, m.n + by}; }
Floats floats(Floats f) { return (Floats){f.c, f.a, f.b}; }
Pair pair(int64_t a, int64_t b) { return (Pair){b, a}; }
Large large(int first, Large l) {
    for (int i = 0; i < 5; i++) l.words[i] += first + i;
    return l;
}
int8_t narrow(int8_t b, uint16_t c, _Bool negate) { return negate ? -(b + c) : b + c; }

#define MANY int a, double b, long c, float d, int e, double f, long g, double h, int i, double j, long k, double l, \
    int m, double n, long o, float p, int q, double r
double many(MANY) {
    return a + 2*b + 3*c + 4*d + 5*e + 6*f + 7*g + 8*h + 9*i + 10*j + 11*k + 12*l + 13*m + 14*n + 15*o + 16*p + 17*q + 18*r;
}
double call_many(double (*back)(MANY)) { return back(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18); }

double weigh(int pairs, ...) {
    va_list list;
    va_start(list, pairs);
    double sum = 0;
    while (pairs--) {
        int weight = va_arg(list, int);
        sum += weight * va_arg(list, double);
    }
    va_end(list);
    return sum;
}

int fail(int code) {
    errno = code;
    return -1;
}

void increment(int *numbers, int count) {
    while (count--) numbers[count]++;
}

double call_mixed(Mixed (*back)(Mixed, int)) {
    Mixed m = back((Mixed){1.5, 7}, 3);
    return m.x + m.n;
}

int64_t call_large(Large (*back)(int, Large)) { return back(10, (Large){{1, 2, 3, 4, 5}}).words[4]; }

static void *twice(void *back) {
    ((void (*)(void))back)();
    ((void (*)(void))back)();
    return 0;
}

void on_new_thread(void *back) {
    pthread_t thread;
    pthread_create(&thread, 0, twice, back);
    pthread_join(thread, 0);
}
