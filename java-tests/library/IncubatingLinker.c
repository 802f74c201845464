#include <pthread.h>
#include <stdarg.h>

typedef struct { long whole; double part; } Pair;
typedef struct { long a, b, c; } Triple;

int answer(void) { return 42; }
double mixed(signed char a, double b, short c, float d, long e) { return a + 10 * b + 100 * c + 1000 * d + 10000 * e; }
long many(long a, long b, long c, long d, long e, long f, long g, double h, int i) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * (long) h + 9 * i;
}
Pair halve(Pair pair) { return (Pair) {pair.whole / 2, pair.part / 2}; }
Triple rotate(Triple triple) { return (Triple) {triple.b, triple.c, triple.a}; }

double sum_list(int pairs, va_list list) {
    double sum = 0;
    while (pairs--) {
        sum += va_arg(list, int);
        sum *= va_arg(list, double);
    }
    return sum;
}

double sum_variadic(int pairs, ...) {
    va_list list;
    va_start(list, pairs);
    double sum = sum_list(pairs, list);
    va_end(list);
    return sum;
}

static double pass_on(double (*callback)(int, va_list), int pairs, ...) {
    va_list list;
    va_start(list, pairs);
    double result = callback(pairs, list);
    va_end(list);
    return result;
}

double call_with_list(double (*callback)(int, va_list)) { return pass_on(callback, 2, 3, 0.5, 7, 1.5); }
double call_plain(double (*callback)(int, float, long)) { return callback(-1, 2.5f, 3); }
long call_many(long (*callback)(long, long, long, long, long, long, long, double, int)) {
    return callback(1, 2, 3, 4, 5, 6, 7, 8.5, 9);
}
double call_pair(Pair (*callback)(Pair)) {
    Pair pair = callback((Pair) {5, 0.25});
    return pair.whole + pair.part;
}

static void *run(void *callback) {
    ((void (*)(void)) callback)();
    return 0;
}

void call_in_thread(void *callback) {
    pthread_t thread;
    pthread_create(&thread, 0, run, callback);
    pthread_join(thread, 0);
}
