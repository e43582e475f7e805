/* Faults in the calls of `halo`, `sync`, `window` and the two-sided baseline. EXCHANGE is one of:
 *   late       each put or get is made only when the next on its window is, so the flush, fence or
 *              complete in between returns before it has moved its data
 *   wasteful   every window takes 8 MiB more
 *   empty      every message of 24 bytes is sent without its data
 */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int is(const char *fault) {
    return !strcmp(getenv("EXCHANGE"), fault);
}

typedef struct {
    int is_get;
    void *address;
    int count, rank, target_count;
    MPI_Datatype type, target_type;
    MPI_Aint displacement;
    MPI_Win win;
} Transfer;

enum { WINDOWS = 2 };

static Transfer held[WINDOWS];

static int run(Transfer t) {
    if (t.is_get) return PMPI_Get(t.address, t.count, t.type, t.rank, t.displacement, t.target_count, t.target_type, t.win);
    return PMPI_Put(t.address, t.count, t.type, t.rank, t.displacement, t.target_count, t.target_type, t.win);
}

static int issue(Transfer transfer) {
    if (!is("late")) return run(transfer);
    Transfer *slot = &held[held[0].address && held[0].win != transfer.win];
    Transfer earlier = *slot;
    *slot = transfer;
    return earlier.address ? run(earlier) : MPI_SUCCESS;
}

int MPI_Put(const void *origin, int count, MPI_Datatype type, int rank, MPI_Aint displacement, int target_count,
            MPI_Datatype target_type, MPI_Win win) {
    return issue((Transfer){0, (void *)origin, count, rank, target_count, type, target_type, displacement, win});
}

int MPI_Get(void *origin, int count, MPI_Datatype type, int rank, MPI_Aint displacement, int target_count,
            MPI_Datatype target_type, MPI_Win win) {
    return issue((Transfer){1, origin, count, rank, target_count, type, target_type, displacement, win});
}

/* The memory is never freed. */
static void waste_memory(void) {
    enum { BYTES = 8 << 20 };
    static void *volatile wasted;
    if (is("wasteful")) wasted = memset(malloc(BYTES), 1, BYTES);
    (void)wasted;
}

int MPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win) {
    waste_memory();
    return PMPI_Win_allocate(size, unit, info, comm, base, win);
}

int MPI_Win_create(void *base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *win) {
    waste_memory();
    return PMPI_Win_create(base, size, unit, info, comm, win);
}

int MPI_Win_free(MPI_Win *win) {
    memset(held, 0, sizeof held);
    return PMPI_Win_free(win);
}

/* The harness's own messages go to other tags, or have other sizes. */
static int count_to_send(int count, MPI_Datatype type, int tag) {
    int size;
    PMPI_Type_size(type, &size);
    return is("empty") && count * size == 24 && tag < 6 ? 0 : count;
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm) {
    return PMPI_Send(data, count_to_send(count, type, tag), type, rank, tag, comm);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm, MPI_Request *request) {
    return PMPI_Isend(data, count_to_send(count, type, tag), type, rank, tag, comm, request);
}

int MPI_Send_init(const void *data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm, MPI_Request *request) {
    return PMPI_Send_init(data, count_to_send(count, type, tag), type, rank, tag, comm, request);
}

int MPI_Neighbor_alltoallw(const void *data, const int counts[], const MPI_Aint offsets[], const MPI_Datatype types[],
                           void *room, const int room_counts[], const MPI_Aint room_offsets[],
                           const MPI_Datatype room_types[], MPI_Comm comm) {
    if (is("empty")) return PMPI_Barrier(comm);
    return PMPI_Neighbor_alltoallw(data, counts, offsets, types, room, room_counts, room_offsets, room_types, comm);
}
