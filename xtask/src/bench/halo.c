/* The loops of `mpi-rma-bench halo` and, with -DSHMEM, of `shmem-bench halo`, as one would write them
 * by hand. The job has one rank in a periodic grid of three dimensions, so the rank is its own six
 * neighbours and never waits. The arguments are the method and the bytes in a face. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FACES = 6, COPIES = 2, STEPS = 2000, LINE = 8 };

/* The words in a face, and the distance between two rows of the memory. */
static size_t words, row;
static uint64_t *memory[COPIES];

/* These give offsets in words within one copy. */
static size_t flag(int face) { return face * 2 * LINE; }
static size_t boundary(int face) { return flag(FACES) + 2 * face * row; }
static size_t ghost(int face) { return boundary(face) + row; }
static size_t copy_words(void) { return boundary(FACES); }

/* Rust's compiler unrolls the loops over a face by itself, and GCC must be asked to. */
#define UNROLLED _Pragma("GCC unroll 2")

/* Defines a timed loop. Its instructions are counted whole, so set-up stays outside it. */
#define LOOP(name, ...)                                                             \
    __attribute__((noinline)) static uint64_t repeat_steps_##name(void) {           \
        uint64_t sum = 0;                                                           \
        const size_t length = words;                                                \
        for (uint64_t step = 1; step <= STEPS; step++) {                            \
            const int copy = step % COPIES;                                         \
            uint64_t *cells = memory[copy];                                         \
            for (int face = 0; face < FACES; face++) {                              \
                uint64_t *first = cells + boundary(face);                           \
                UNROLLED for (size_t i = 0; i < length; i++) first[i] = step;       \
            }                                                                       \
            __VA_ARGS__                                                             \
            for (int face = 0; face < FACES; face++) {                              \
                const uint64_t *first = cells + ghost(face);                        \
                UNROLLED for (size_t i = 0; i < length; i++) sum += first[i];       \
            }                                                                       \
        }                                                                           \
        return sum;                                                                 \
    }

#define EACH_FACE for (int face = 0; face < FACES; face++)
#define FLAG_COUNT ((step + 1) / COPIES)

static void read_size(const char *bytes) {
    words = atol(bytes) / sizeof(uint64_t);
    row = (words + LINE - 1) / LINE * LINE + LINE;
}

/* The exit status, which is 0 if every step delivered its data. */
static int status_for(uint64_t sum) {
    return sum != FACES * words * STEPS * (STEPS + 1) / 2;
}

#ifdef SHMEM
#include <shmem.h>

#define PUTS EACH_FACE shmem_putmem_nbi(cells + ghost(face ^ 1), cells + boundary(face), 8 * length, 0);

LOOP(shmem_barrier, PUTS shmem_barrier_all();)

LOOP(shmem_flag,
     PUTS
     shmem_fence();
     EACH_FACE shmem_ulong_atomic_add(cells + flag(face ^ 1), 1, 0);
     shmem_quiet();
     EACH_FACE shmem_ulong_wait_until(cells + flag(face), SHMEM_CMP_GE, FLAG_COUNT);)

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    read_size(argv[2]);
    shmem_init();
    for (int copy = 0; copy < COPIES; copy++) memory[copy] = shmem_calloc(copy_words(), 8);
    uint64_t sum = strcmp(argv[1], "shmem_flag") ? repeat_steps_shmem_barrier() : repeat_steps_shmem_flag();
    shmem_finalize();
    return status_for(sum);
}

#else
#include <mpi.h>
#include <stdatomic.h>

#define WORD MPI_UINT64_T
#define WORLD MPI_COMM_WORLD

static MPI_Request requests[COPIES][2 * FACES];
static MPI_Comm graphs[FACES];
static MPI_Group neighbours;
static MPI_Win windows[COPIES];
/* The assertion of put_pscw. Open MPI's component sm gets MPI_MODE_NOCHECK wrong. */
static int unchecked;

#define AT(offset) (8 * ((offset) + copy * copy_words()))
#define PUTS EACH_FACE MPI_Put(cells + boundary(face), length, WORD, 0, AT(ghost(face ^ 1)), length, WORD, *windows);
#define GETS EACH_FACE MPI_Get(cells + ghost(face), length, WORD, 0, AT(boundary(face ^ 1)), length, WORD, *windows);
#define HAS_ARRIVED (atomic_load_explicit((_Atomic uint64_t *)cells + flag(face), memory_order_acquire) == FLAG_COUNT)

LOOP(isend,
     EACH_FACE MPI_Irecv(cells + ghost(face), length, WORD, 0, face ^ 1, WORLD, &requests[copy][face]);
     EACH_FACE MPI_Isend(cells + boundary(face), length, WORD, 0, face, WORLD, &requests[copy][FACES + face]);
     MPI_Waitall(2 * FACES, requests[copy], MPI_STATUSES_IGNORE);)

LOOP(persistent,
     MPI_Startall(2 * FACES, requests[copy]);
     MPI_Waitall(2 * FACES, requests[copy], MPI_STATUSES_IGNORE);)

/* All six faces have the same neighbour, so each needs a graph of its own. */
LOOP(neighbor,
     const int count = length;
     const MPI_Aint zero = 0;
     const MPI_Datatype type = WORD;
     EACH_FACE MPI_Neighbor_alltoallw(cells + boundary(face), &count, &zero, &type, cells + ghost(face ^ 1), &count,
                                      &zero, &type, graphs[face]);)

LOOP(put_fence, PUTS MPI_Win_fence(0, *windows);)

LOOP(get_fence,
     MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOPUT, *windows);
     GETS
     MPI_Win_fence(MPI_MODE_NOSUCCEED | MPI_MODE_NOPUT, *windows);)

LOOP(put_pscw,
     MPI_Win_post(neighbours, unchecked, windows[1 - copy]);
     MPI_Win_start(neighbours, unchecked, windows[copy]);
     EACH_FACE MPI_Put(cells + boundary(face), length, WORD, 0, 8 * ghost(face ^ 1), length, WORD, windows[copy]);
     MPI_Win_complete(windows[copy]);
     MPI_Win_wait(windows[copy]);)

LOOP(get_pscw,
     MPI_Win_post(neighbours, MPI_MODE_NOPUT, *windows);
     MPI_Win_start(neighbours, 0, *windows);
     GETS
     MPI_Win_complete(*windows);
     MPI_Win_wait(*windows);)

LOOP(put_flag,
     static const uint64_t one = 1;
     int has_message;
     PUTS
     MPI_Win_flush_all(*windows);
     EACH_FACE MPI_Accumulate(&one, 1, WORD, 0, AT(flag(face ^ 1)), 1, WORD, MPI_SUM, *windows);
     MPI_Win_flush_all(*windows);
     EACH_FACE while (!HAS_ARRIVED) MPI_Iprobe(0, 0, WORLD, &has_message, MPI_STATUS_IGNORE);
     MPI_Win_sync(*windows);)

LOOP(shared,
     EACH_FACE memcpy(cells + ghost(face ^ 1), cells + boundary(face), 8 * length);
     MPI_Win_sync(*windows);
     EACH_FACE atomic_store_explicit((_Atomic uint64_t *)cells + flag(face ^ 1), FLAG_COUNT, memory_order_release);
     EACH_FACE while (!HAS_ARRIVED) {}
     MPI_Win_sync(*windows);)

/* Creates a window for `copies` copies of the cells, from the copy `first` on. */
static void create_window(int first, int copies, int is_shared, int is_locked) {
    MPI_Info hints;
    MPI_Info_create(&hints);
    const char *keys[] = {"no_locks", "same_size", "same_disp_unit", "alloc_shared_noncontig"};
    for (int key = is_locked; key < 4; key++) MPI_Info_set(hints, keys[key], "true");
    size_t bytes = 8 * copies * copy_words();
    (is_shared ? MPI_Win_allocate_shared : MPI_Win_allocate)(bytes, 1, hints, WORLD, &memory[first], &windows[first]);
    MPI_Info_free(&hints);
    memset(memory[first], 0, bytes);
    if (copies == COPIES) memory[1] = memory[0] + copy_words();
}

static uint64_t run_two_sided(const char *method) {
    const int self = 0;
    for (int copy = 0; copy < COPIES; copy++) memory[copy] = calloc(copy_words(), 8);
    if (!strcmp(method, "isend")) return repeat_steps_isend();
    if (!strcmp(method, "neighbor")) {
        int weight = 1;
        EACH_FACE MPI_Dist_graph_create_adjacent(WORLD, 1, &self, &weight, 1, &self, &weight, MPI_INFO_NULL, 0, &graphs[face]);
        return repeat_steps_neighbor();
    }
    for (int copy = 0; copy < COPIES; copy++) {
        EACH_FACE MPI_Recv_init(memory[copy] + ghost(face), words, WORD, 0, face ^ 1, WORLD, &requests[copy][face]);
        EACH_FACE MPI_Send_init(memory[copy] + boundary(face), words, WORD, 0, face, WORLD, &requests[copy][FACES + face]);
    }
    return repeat_steps_persistent();
}

static uint64_t run_put_pscw(void) {
    for (int copy = 0; copy < COPIES; copy++) create_window(copy, 1, 0, 0);
#ifndef OPEN_MPI
    unchecked = MPI_MODE_NOCHECK;
#endif
    const int next = (STEPS + 1) % COPIES;
    MPI_Win_post(neighbours, unchecked, windows[1]);
    uint64_t sum = repeat_steps_put_pscw();
    MPI_Win_start(neighbours, unchecked, windows[next]);
    MPI_Win_complete(windows[next]);
    MPI_Win_wait(windows[next]);
    for (int copy = 0; copy < COPIES; copy++) MPI_Win_free(&windows[copy]);
    return sum;
}

static uint64_t run_on_one_window(const char *method) {
    const int is_shared = !strcmp(method, "shared");
    const int is_locked = is_shared || !strcmp(method, "put_flag");
    uint64_t sum;
    create_window(0, COPIES, is_shared, is_locked);
    if (is_locked) {
        MPI_Win_lock_all(MPI_MODE_NOCHECK, *windows);
        sum = is_shared ? repeat_steps_shared() : repeat_steps_put_flag();
        MPI_Win_unlock_all(*windows);
    } else if (!strcmp(method, "put_fence")) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, *windows);
        sum = repeat_steps_put_fence();
    } else {
        sum = strcmp(method, "get_fence") ? repeat_steps_get_pscw() : repeat_steps_get_fence();
    }
    MPI_Win_free(windows);
    return sum;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const char *method = argv[1];
    read_size(argv[2]);
    MPI_Init(&argc, &argv);
    MPI_Comm_group(WORLD, &neighbours);
    const int is_two_sided = !strcmp(method, "isend") || !strcmp(method, "persistent") || !strcmp(method, "neighbor");
    uint64_t sum = is_two_sided                   ? run_two_sided(method)
                   : !strcmp(method, "put_pscw") ? run_put_pscw()
                                                 : run_on_one_window(method);
    MPI_Finalize();
    return status_for(sum);
}
#endif
