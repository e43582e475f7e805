/* A record of the calls that a script makes, in the file STEPS/RANK. Each line is one call. A script
 * must give the same record when it is interpreted and when it runs as a reproducer in C. */
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int own_rank(void);

__attribute__((format(printf, 1, 2)))
static void note(const char *format, ...) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static FILE *file;
    pthread_mutex_lock(&mutex);
    if (!file) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%d", getenv("STEPS"), own_rank());
        if (!(file = fopen(path, "w"))) abort();
    }
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
    fputc('\n', file);
    fflush(file);
    pthread_mutex_unlock(&mutex);
}

/* Addresses differ between programs, but their offsets in a cache line must not. */
static int offset(const volatile void *address) {
    return address ? (int)((uintptr_t)address % 64) : -1;
}
