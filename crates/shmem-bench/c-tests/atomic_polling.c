/* PE 0 polls its own memory with an atomic fetch, while the last PE sets the value. The standard
 * requires the update to complete, whatever calls the target makes.
 *
 * Title: A PE that polls its own memory with shmem_atomic_fetch
 * Parameters: memory
 * Builds on: test:single/op:set,fetch/target:other,self
 */
#include "job.h"

static void test(void) {
    long *flag = new_symmetric(1);
    if (me == pes - 1) {
        /* PE 0 must have left the barrier, which would otherwise deliver the update. */
        usleep(5000);
        shmem_long_atomic_set(flag, 7, 0);
        shmem_quiet();
    }
    if (me == 0) {
        long value;
        while (!(value = shmem_long_atomic_fetch(flag, 0))) sched_yield();
        EXPECT(value, 7, "the value that ended the polling");
    }
    free_symmetric(flag);
}
