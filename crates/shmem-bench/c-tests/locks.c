/* The PEs add to a counter with a get and a put while they hold a lock. The put is not followed by a
 * quiet, because shmem_clear_lock must complete it.
 *
 * Title: A critical section under shmem_set_lock
 * Parameters: memory
 * Variant two_locks: with two locks held at once
 * Builds on: test:single/op:p,g/target:other,self
 * Properties: racy
 */
#include "job.h"

enum { OUTER_LOCK, INNER_LOCK, COUNTER, LONGS };

static void test(void) {
    int rounds = repetitions(100);
    long *shared = new_symmetric(LONGS);
    for (int round = 0; is_contender() && round < rounds; round++) {
        shmem_set_lock(&shared[OUTER_LOCK]);
        if (is("variant:two_locks")) shmem_set_lock(&shared[INNER_LOCK]);
        shmem_long_p(&shared[COUNTER], shmem_long_g(&shared[COUNTER], 0) + 1, 0);
        shmem_clear_lock(&shared[OUTER_LOCK]);
        if (is("variant:two_locks")) shmem_clear_lock(&shared[INNER_LOCK]);
        progress();
    }
    barrier();
    if (me == 0) EXPECT(shared[COUNTER], rounds * contender_count(), "the counter that the lock protects");
    free_symmetric(shared);
}
