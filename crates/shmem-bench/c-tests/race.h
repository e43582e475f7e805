/* This function repeats a step that looks for a race condition. One step takes microseconds on some
 * libraries and a time slice on others, so the number of steps depends on the time. */
#include "job.h"
#include <time.h>

static const double RACE_SECONDS = 0.2;

static inline double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

static inline void repeat_for_a_while(void (*step)(int round)) {
    long *is_over = shmem_malloc(sizeof(long));
    double start = seconds();
    for (int round = 0, has_ended = 0; !has_ended; round++) {
        step(round);
        *is_over = seconds() - start > RACE_SECONDS;
        barrier();
        has_ended = shmem_long_g(is_over, 0);
        barrier();
    }
    shmem_free(is_over);
}
