/* Each thread passes values round the ring, and waits in shmem_wait_until for its own flag. A mutex
 * guards a serialized context, which the threads share. The waits are outside the mutex.
 *
 * Title: Several threads that put and then wait in shmem_wait_until
 * Parameters: ctx:none,created,serialized,private
 * Builds on: test:single/op:p,set test:ordering/op:p test:wait/comparison:ge
 * Properties: racy
 * Seconds: 2
 */
#include "race.h"

enum { ROUNDS = 20 };

static long *flags, *values;
static shmem_ctx_t shared_context;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *pass_values(void *number) {
    long thread = (intptr_t)number;
    shmem_ctx_t context = is("ctx:private") ? new_context() : shared_context;
    for (long round = 0; round < repetitions(ROUNDS); round++) {
        long *value = &values[thread * ROUNDS + round];
        if (is("ctx:serialized")) pthread_mutex_lock(&mutex);
        shmem_ctx_long_p(context, value, 100 * me + round + 1, right);
        shmem_ctx_fence(context);
        shmem_ctx_long_atomic_set(context, &flags[thread], round + 1, right);
        shmem_ctx_quiet(context);
        if (is("ctx:serialized")) pthread_mutex_unlock(&mutex);
        shmem_long_wait_until(&flags[thread], SHMEM_CMP_GE, round + 1);
        EXPECT(*value, 100 * left + round + 1, "the value that thread %ld waited for", thread);
        progress();
    }
    if (is("ctx:private")) free_context(context);
    return NULL;
}

static void run_ring(int step) {
    (void)step;
    memset(flags, 0, (THREADS + THREADS * ROUNDS) * sizeof(long));
    barrier();
    run_threads(pass_values);
}

static void test(void) {
    if (!has_threads()) return;
    flags = new_symmetric(THREADS + THREADS * ROUNDS);
    values = flags + THREADS;
    shared_context = is("ctx:private") ? SHMEM_CTX_DEFAULT : new_context();
    repeat_for_a_while(run_ring);
    free_context(shared_context);
    free_symmetric(flags);
}
