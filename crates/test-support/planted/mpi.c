/* Faults in MPI's one-sided calls. Fetched data is damaged only under fence and flush. */
#include <mpi.h>

#include "planted.h"

#include "fabric.h"

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *granted) {
    plant();
    int code = PMPI_Init_thread(argc, argv, fault == NO_THREADS ? MPI_THREAD_SINGLE : wanted, granted);
    find_slow_host();
    return code;
}

int MPI_Finalize(void) {
    report();
    return PMPI_Finalize();
}

double MPI_Wtime(void) {
    return fault == PACE ? 1e-9 * fake_nanoseconds : PMPI_Wtime();
}

/* The other ranks are left inside the call. */
int MPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm ranks, void *base, MPI_Win *win) {
    return lacks(NO_ROOM, size) ? MPI_ERR_NO_MEM : PMPI_Win_allocate(size, unit, info, ranks, base, win);
}

int MPI_Win_free(MPI_Win *win) {
    case_ends();
    windows_freed++;
    return PMPI_Win_free(win);
}

/* Declares `size` and `number`, and returns if the operation is dropped. */
#define ADMIT(count, type)                \
    int width;                            \
    PMPI_Type_size(type, &width);         \
    size_t size = (size_t)count * width;  \
    long number = admit(size);            \
    if (number < 0 || affects(LOSE, number, at)) return MPI_SUCCESS

#define TARGET int rank, MPI_Aint at, int there, MPI_Datatype there_type

int MPI_Put(const void *origin, int count, MPI_Datatype type, TARGET, MPI_Win win) {
    ADMIT(count, type);
    tamper(number, origin, size);
    cross_fabric(rank, win);
    int early = too_early(number, at);
    int more = too_long(number, at);
    return PMPI_Put((char *)origin - early, count + more, type, rank, at - early, there + more, there_type, win);
}

int MPI_Get(void *result, int count, MPI_Datatype type, TARGET, MPI_Win win) {
    ADMIT(count, type);
    fetching(number, result, size);
    int early = too_early(number, at);
    int more = too_long(number, at);
    return PMPI_Get((char *)result - early, count + more, type, rank, at - early, there + more, there_type, win);
}

int MPI_Accumulate(const void *origin, int count, MPI_Datatype type, TARGET, MPI_Op op, MPI_Win win) {
    ADMIT(count, type);
    tamper(number, origin, size);
    int fewer = affects(TRUNCATE, number, at);
    return PMPI_Accumulate(origin, count - fewer, type, rank, at, there - fewer, there_type, op, win);
}

int MPI_Get_accumulate(const void *origin, int count, MPI_Datatype type, void *result, int back,
                       MPI_Datatype back_type, TARGET, MPI_Op op, MPI_Win win) {
    ADMIT(back, back_type);
    fetching(number, result, size);
    return PMPI_Get_accumulate(origin, count, type, result, back, back_type, rank, at, there, there_type, op, win);
}

int MPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint at, MPI_Op op, MPI_Win win) {
    ADMIT(1, type);
    tamper(number, origin, size);
    return PMPI_Fetch_and_op(origin, result, type, rank, at, op, win);
}

int MPI_Compare_and_swap(const void *origin, const void *compare, void *result, MPI_Datatype type, int rank,
                         MPI_Aint at, MPI_Win win) {
    ADMIT(1, type);
    tamper(number, origin, size);
    return PMPI_Compare_and_swap(origin, compare, result, type, rank, at, win);
}

int MPI_Win_fence(int assertion, MPI_Win win) {
    int code = PMPI_Win_fence(assertion, win);
    landed();
    return code;
}

int MPI_Win_flush(int rank, MPI_Win win) {
    int code = PMPI_Win_flush(rank, win);
    landed();
    return code;
}
