/* Each thread makes many puts and then a quiet. After a barrier, all the data must be at the target.
 *
 * Title: Puts and a quiet from several threads
 * Parameters: ctx:none,created memory
 * Builds on: test:single/op:put_nbi
 * Properties: racy
 * Seconds: 2
 */
#include "race.h"

enum { LONGS_PER_THREAD = GLOBAL_LONGS / THREADS };

static long *destination;
static long source[GLOBAL_LONGS];
static shmem_ctx_t contexts[THREADS];

static void *put_values(void *number) {
    long thread = (intptr_t)number;
    for (long i = thread * LONGS_PER_THREAD; i < (thread + 1) * LONGS_PER_THREAD; i++)
        shmem_ctx_long_put_nbi(contexts[thread], &destination[i], &source[i], 1, right);
    shmem_ctx_quiet(contexts[thread]);
    return NULL;
}

static void put_and_verify(int round) {
    for (long i = 0; i < GLOBAL_LONGS; i++) source[i] = pattern(me, i, round);
    run_threads(put_values);
    barrier();
    for (long i = 0; i < GLOBAL_LONGS; i++) EXPECT(destination[i], pattern(left, i, round), "after the barrier, element %ld", i);
}

static void test(void) {
    if (!has_threads()) return;
    destination = new_symmetric(GLOBAL_LONGS);
    for (int i = 0; i < THREADS; i++) contexts[i] = new_context();
    repeat_for_a_while(put_and_verify);
    for (int i = 0; i < THREADS; i++) free_context(contexts[i]);
    free_symmetric(destination);
}
