/* These functions let a test read its parameters, and report what it finds. */
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum event { EVENT_PROGRESS, EVENT_WRONG_DATA, EVENT_REFUSAL, EVENT_LIMIT, EVENT_SKIP };

/* The parameters of the test case, as words such as "op:put", with a space on each side of a word. */
static const char *parameters;

/* Any thread may report an event. A refusal ends the job. */
static void report(enum event event, const char *text);

static void test(void);

static inline int is(const char *parameter) {
    char word[80];
    snprintf(word, sizeof word, " %s ", parameter);
    return strstr(parameters, word) != NULL;
}

/* Returns the index of the case's value in a list that ends with NULL, or `otherwise` if there is none. */
static inline int choice(const char *const values[], int otherwise) {
    for (int i = 0; values[i]; i++)
        if (is(values[i])) return i;
    return otherwise;
}

__attribute__((format(printf, 2, 3)))
static inline void report_formatted(enum event event, const char *format, ...) {
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    report(event, text);
}

/* Only the first few differences are reported, because one bug may cause millions. */
enum { MAX_DIFFERENCES = 5 };
static _Atomic int differences;

/* Compares two integers. The other arguments are those of printf, and say what was compared. The test
 * goes on after a difference, because the other ranks would otherwise wait for ever. */
#define EXPECT(got, expected, ...)                                                        \
    do {                                                                                  \
        long got_value = (got);                                                           \
        long expected_value = (expected);                                                 \
        if (got_value != expected_value && differences < MAX_DIFFERENCES) {               \
            differences++;                                                                \
            char subject[512];                                                            \
            snprintf(subject, sizeof subject, __VA_ARGS__);                               \
            report_formatted(EVENT_WRONG_DATA, "%s: expected %ld, got %ld", subject,      \
                             expected_value, got_value);                                  \
        }                                                                                 \
    } while (0)

/* Reports a limit of the library that the standard permits. It is not a failure. */
#define LIMIT(...) report_formatted(EVENT_LIMIT, __VA_ARGS__)

/* Says why the case cannot run here. The test must then return on all ranks. */
#define SKIP(...) report_formatted(EVENT_SKIP, __VA_ARGS__)

/* Shows that the test is not hanging. A loop that waits for another rank must not call this. */
static inline void progress(void) {
    report(EVENT_PROGRESS, "");
}

/* Returns how often to repeat a step. If ranks share CPUs, each step may wait for the scheduler. */
static inline int repetitions(int usual) {
    int few = usual < 4 ? usual : 4;
    return is("cpus:shared") ? few : usual;
}

/* Returns page-aligned memory that is filled with zeros. */
static inline void *allocate(size_t bytes) {
    void *memory;
    if (posix_memalign(&memory, 4096, bytes + 1)) abort();
    return memset(memory, 0, bytes);
}

enum { THREADS = 2 };

static void *(*thread_body)(void *number);

/* A rank is often bound to one CPU, on which its threads would seldom race. */
static inline void *run_unbound(void *number) {
    unsigned char all_cpus[1024];
    memset(all_cpus, 0xff, sizeof all_cpus);
    syscall(SYS_sched_setaffinity, 0, sizeof all_cpus, all_cpus);
    return thread_body(number);
}

/* Runs `body` on several threads, and gives each thread its number. */
static inline void run_threads(void *(*body)(void *number)) {
    pthread_t threads[THREADS];
    thread_body = body;
    for (intptr_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, run_unbound, (void *)i)) abort();
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* Returns a value from 1 to 64. Neighbouring positions, neighbouring ranks and successive rounds differ. */
static inline int pattern(int rank, long position, int round) {
    return 1 + ((position + (position >> 6) + (position >> 12) + 17L * rank + 29L * round) & 63);
}
