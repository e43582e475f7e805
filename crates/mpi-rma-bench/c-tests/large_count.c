/* Rank 0 moves more bytes than an int can count, as a count of MPI_BYTE in one of MPI 4's _c calls.
 * One byte in every MiB is checked, so that the source's other pages need no memory.
 *
 * Title: through the large-count (_c) call, with a count above 2^31
 * Parameters: op:put,get
 * Builds on: test:large_count_calls/window_kind:create test:single/window_kind:create/count:7,2GiB+/promise:none
 * Seconds: 30
 * Mebibytes: 2100
 */
#define ELEMENT unsigned char
#define ELEMENT_TYPE MPI_BYTE
#include "epoch.h"
#include <sys/mman.h>

#if MPI_VERSION >= 4

static const long STEP = 1 << 20;
static const long BYTES = (1L << 31) + (1 << 20) + 1;

static T *map_memory(int is_source) {
    T *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) abort();
    if (!is_source) madvise(memory, BYTES, MADV_HUGEPAGE);
    for (long i = 0; is_source && i < BYTES; i += STEP) memory[i] = pattern(0, i / STEP, 0);
    return memory;
}

static void test(void) {
    /* In a large job, only the group that has rank 0 runs this test. */
    if (!on_any_rank(job_rank == 0, world)) return;
    Window w = plan_window(CREATED, 0);
    int target = w.size - 1;
    int source = is("op:put") ? 0 : target;
    int destination = is("op:put") ? target : 0;
    T *memory = w.rank == 0 || w.rank == target ? map_memory(w.rank == source) : NULL;
    if (w.rank == target) {
        w.memory = memory;
        w.length = BYTES;
    }
    create_window(&w);

    begin_epoch(&w, LOCK_ALL);
    if (w.rank == 0 && is("op:put")) TRY(MPI_Put_c(memory, BYTES, MPI_BYTE, target, 0, BYTES, MPI_BYTE, w.win));
    if (w.rank == 0 && is("op:get")) TRY(MPI_Get_c(memory, BYTES, MPI_BYTE, target, 0, BYTES, MPI_BYTE, w.win));
    end_epoch(&w, LOCK_ALL);
    free_window(&w);
    for (long i = 0; w.rank == destination && i < BYTES; i += STEP) EXPECT(memory[i], pattern(0, i / STEP, 0), "byte %ld", i);
    if (memory) munmap(memory, BYTES);
}

#else

static void test(void) {
    SKIP("the library is older than MPI 4");
}

#endif
