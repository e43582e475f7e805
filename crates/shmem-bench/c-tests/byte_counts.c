/* A transfer's size is each power of two up to 4 MiB, and the size on either side of it. Up to 64 KiB,
 * sizes that leave room for a header of up to 128 bytes are tried too.
 *
 * Title: with sizes at and beside the powers of two
 * Parameters: op:put,put_nbi,get,get_nbi
 * Builds on: test:single/datatype:mem/count:255,4099,64KiB+,256KiB+,1MiB+
 */
#include "transfer.h"

enum { MAX_BYTES = 4 << 20, GUARD = 16 };

static void transfer_around_ring(unsigned char *symmetric, unsigned char *local, long bytes) {
    static int round;
    round++;
    int gets = is_get();
    for (long i = 0; i < bytes + GUARD; i++) {
        symmetric[i] = pattern(me, i, round);
        local[i] = 120 + pattern(me, i, round);
    }
    barrier();
    transfer(symmetric, local, bytes, right);
    barrier();
    for (long i = 0; i < bytes + GUARD; i++) {
        int expected_symmetric = i < bytes && !gets ? 120 + pattern(left, i, round) : pattern(me, i, round);
        int expected_local = i < bytes && gets ? pattern(right, i, round) : 120 + pattern(me, i, round);
        EXPECT(symmetric[i], expected_symmetric, "with a size of %ld bytes, symmetric[%ld]", bytes, i);
        EXPECT(local[i], expected_local, "with a size of %ld bytes, local[%ld]", bytes, i);
    }
}

static void test(void) {
    long *memory = new_symmetric((MAX_BYTES + 2 * GUARD) / sizeof(long));
    unsigned char *local = allocate(MAX_BYTES + 2 * GUARD);
    for (long power = 2; power <= MAX_BYTES; power *= 2) {
        int max_header = power > 128 && power <= 65536 && !is("cpus:shared") ? 128 : 0;
        for (long bytes = power - max_header; bytes <= power; bytes += 8)
            for (int step = -1; step <= 1; step++) transfer_around_ring((unsigned char *)memory, local, bytes + step);
    }
    free(local);
    free_symmetric(memory);
}
