/* A put with a signal, from version 1.5, delivers its data before it updates the signal. By default the
 * put blocks and sets the signal.
 *
 * Title: A put with a signal
 * Parameters: ctx:none,created
 * Variant add_signal: that adds to the signal
 * Variant nonblocking: that does not block
 * Variant no_data: that has no data
 * Builds on: test:single/op:put,put_nbi/count:7,64KiB+
 * Properties: racy
 */
#include "job.h"

#if HAS_VERSION_1_5

enum { MAX_LONGS = 1 << 15 };

static void test(void) {
    long *data = new_symmetric(MAX_LONGS + 1);
    uint64_t *signal = (uint64_t *)&data[MAX_LONGS];
    long *source = allocate(MAX_LONGS * sizeof(long));
    shmem_ctx_t context = new_context();
    int operation = is("variant:add_signal") ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET;
    uint64_t round = 0;
    for (long length = 1; length <= MAX_LONGS; length *= 2) {
        long count = is("variant:no_data") ? 0 : length;
        round++;
        uint64_t operand = operation == SHMEM_SIGNAL_ADD ? 1 : round;
        for (long i = 0; i < count; i++) source[i] = pattern(me, i, round);
        if (is("variant:nonblocking")) {
            shmem_ctx_long_put_signal_nbi(context, data, source, count, signal, operand, operation, right);
        } else {
            shmem_ctx_long_put_signal(context, data, source, count, signal, operand, operation, right);
        }
        /* Half of the PEs read the data before they make any call that could complete a put. */
        if (me % 2 == 0) shmem_ctx_quiet(context);
        EXPECT(shmem_signal_wait_until(signal, SHMEM_CMP_GE, round), round, "the result of shmem_signal_wait_until");
        for (long i = count - 1; i >= 0; i--) EXPECT(data[i], pattern(left, i, round), "after the signal, element %ld of %ld", i, count);
        EXPECT(shmem_signal_fetch(signal), round, "the result of shmem_signal_fetch");
        shmem_ctx_quiet(context);
        barrier();
    }
    free_context(context);
    free(source);
    free_symmetric(data);
}

#else

static void test(void) {
    SKIP("the library is older than OpenSHMEM 1.5");
}

#endif
