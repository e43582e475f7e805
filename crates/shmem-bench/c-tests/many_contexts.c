/* Several contexts exist at once, and each has a put in flight. Destroying a context completes its put.
 *
 * Title: Several contexts at once
 * Parameters: ctx:created,serialized,private
 * Builds on: test:single/op:put_nbi/sync:destroy
 * Seconds: 5
 */
#include "job.h"

enum { CONTEXTS = 5 };

static void test(void) {
    long *slots = new_symmetric(CONTEXTS);
    long values[CONTEXTS];
    shmem_ctx_t contexts[CONTEXTS];
    for (int i = 0; i < CONTEXTS; i++) {
        contexts[i] = new_context();
        values[i] = 100 * me + i + 1;
        shmem_ctx_long_put_nbi(contexts[i], &slots[i], &values[i], 1, right);
        progress();
    }
    for (int step = 0; step < CONTEXTS; step++) free_context(contexts[step * 2 % CONTEXTS]);
    barrier();
    for (int i = 0; i < CONTEXTS; i++) EXPECT(slots[i], 100 * left + i + 1, "the value that context %d put", i);
    free_symmetric(slots);
}
