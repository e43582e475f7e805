/* Blocks of many sizes are allocated on the symmetric heap, and freed in another order. Each block must
 * be symmetric, and must not overlap another. By default they come from shmem_malloc.
 *
 * Title: Blocks of the symmetric heap
 * Variant calloc: from shmem_calloc
 * Variant align: from shmem_align
 * Variant realloc: that shmem_realloc grows and shrinks
 * Builds on: test:single/op:p,g
 */
#include "job.h"

enum { BLOCKS = 13 };

static long length_of(int block) {
    return 3 + (1L << block) + block;
}

static long *new_block(int block) {
    long length = length_of(block);
    size_t alignment = is("variant:align") ? (size_t)8 << block : sizeof(long);
    long *memory;
    if (is("variant:calloc")) {
        memory = shmem_calloc(length, sizeof(long));
        for (long i = 0; memory && i < length; i++) EXPECT(memory[i], 0, "element %ld from shmem_calloc", i);
    } else if (is("variant:align")) {
        memory = shmem_align(alignment, length * sizeof(long));
    } else if (is("variant:realloc")) {
        memory = shmem_realloc(NULL, 2 * sizeof(long));
        if (memory) memory[1] = 1000 + me;
        if (memory) memory = shmem_realloc(memory, 4 * length * sizeof(long));
        if (memory) memory = shmem_realloc(memory, length * sizeof(long));
        if (memory) EXPECT(memory[1], 1000 + me, "an element that shmem_realloc must keep");
    } else {
        memory = shmem_malloc(length * sizeof(long));
    }
    if (!memory) report_formatted(EVENT_REFUSAL, "the allocation failed: it has no room for %ld longs", length);
    EXPECT((uintptr_t)memory % alignment, 0, "the address modulo the alignment %zu", alignment);
    for (long i = 0; i < length; i++) memory[i] = 1 + block;
    barrier();
    shmem_long_p(&memory[length - 1], -1 - me, right);
    return memory;
}

static void verify_and_free(long *memory, int block) {
    long length = length_of(block);
    for (long i = 0; i < length - 1; i++) EXPECT(memory[i], 1 + block, "element %ld of a block of %ld", i, length);
    EXPECT(memory[length - 1], -1 - left, "the element that was put into a block of %ld", length);
    shmem_free(memory);
}

static void test(void) {
    long *blocks[BLOCKS];
    /* The second round gets memory that the first has used. */
    for (int round = 0; round < 2; round++) {
        for (int block = 0; block < BLOCKS; block++) blocks[block] = new_block(block);
        barrier();
        for (int step = 0; step < BLOCKS; step++) {
            int block = step * 5 % BLOCKS;
            verify_and_free(blocks[block], block);
            progress();
        }
    }
    shmem_free(NULL);
}
