/* A whole program ends in one of the ways that the standard allows. By default it has a put in flight,
 * which shmem_finalize must complete.
 *
 * Title: The end of a program
 * Variant live_context: that leaves a context for shmem_finalize to destroy
 * Variant start_pes: that began with start_pes, and does not call shmem_finalize
 * Variant global_exit: where one PE calls shmem_global_exit while the others wait
 * Builds on: test:single/op:p/memory:global
 * Properties: own_launch
 */
#include "job.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static long received;

static void test(void) {
    if (is("variant:start_pes")) {
        start_pes(0);
        join_job();
        return;
    }
    shmem_init();
    join_job();
    if (is("variant:global_exit")) {
        if (me == pes - 1) shmem_global_exit(0);
        shmem_long_wait_until(&received, SHMEM_CMP_NE, 0);
    }
    shmem_ctx_t context = SHMEM_CTX_DEFAULT;
    if (is("variant:live_context") && shmem_ctx_create(0, &context) != 0) context = SHMEM_CTX_DEFAULT;
    shmem_ctx_long_p(context, &received, 1 + me, right);
    if (is("variant:live_context")) shmem_ctx_quiet(context);
    shmem_finalize();
    EXPECT(received, 1 + left, "after shmem_finalize, the value that was put");
}
