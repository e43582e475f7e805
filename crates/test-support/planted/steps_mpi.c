/* Records the MPI calls of a script, from the creation of its window until that is freed. */
#include <mpi.h>

#include "steps.h"

static int own_rank(void) {
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

/* Returned by value, so that one call can format several. */
typedef struct { char text[160]; } Text;

#define TEXT(...) ({ Text made; snprintf(made.text, sizeof made.text, __VA_ARGS__); made; })

static Text elements(int count, MPI_Datatype type) {
    int size, unused, combiner;
    MPI_Aint start, extent, true_start, true_extent;
    char name[MPI_MAX_OBJECT_NAME];
    PMPI_Type_size(type, &size);
    PMPI_Type_get_envelope(type, &unused, &unused, &unused, &combiner);
    PMPI_Type_get_extent(type, &start, &extent);
    PMPI_Type_get_true_extent(type, &true_start, &true_extent);
    PMPI_Type_get_name(type, name, &unused);
    return TEXT("%d x (%.30s combiner %d size %d extent %ld data %ld+%ld)", count,
                combiner == MPI_COMBINER_NAMED ? name : "", combiner, size, (long)extent, (long)true_start, (long)true_extent);
}

static Text buffer(const void *address, int count, MPI_Datatype type) {
    return TEXT("%.120s at %d", elements(count, type).text, offset(address));
}

static int is_dynamic, has_window;

static Text target(int rank, MPI_Aint at, int count, MPI_Datatype type) {
    return TEXT("%.100s on %d at %ld", elements(count, type).text, rank, (long)(is_dynamic ? at % 64 : at));
}

static int members(MPI_Group group) {
    int size, first;
    MPI_Group world;
    PMPI_Group_size(group, &size);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(group, 1, &(int){0}, world, &first);
    PMPI_Group_free(&world);
    return 100 * size + first;
}

#define LIST(...) __VA_ARGS__
#define RECORD(name, parameters, arguments, ...)            \
    int MPI_##name parameters {                             \
        if (has_window) note(#name " " __VA_ARGS__);        \
        return PMPI_##name arguments;                       \
    }

#define CREATION(name, dynamic, parameters, arguments, ...) \
    int MPI_Win_##name parameters {                         \
        has_window = 1;                                     \
        is_dynamic = dynamic;                               \
        note("begin");                                      \
        note("Win_" #name " " __VA_ARGS__);                 \
        return PMPI_Win_##name arguments;                   \
    }

#define ALLOCATION (MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win), \
    (size, unit, info, comm, base, win), "%ld unit %d", (long)size, unit
#define EXPAND(macro, ...) macro(__VA_ARGS__)
EXPAND(CREATION, allocate, 0, ALLOCATION)
EXPAND(CREATION, allocate_shared, 0, ALLOCATION)
CREATION(create, 0, (void *base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *win),
         (base, size, unit, info, comm, win), "%ld unit %d at %d", (long)size, unit, size ? offset(base) : 0)
CREATION(create_dynamic, 1, (MPI_Info info, MPI_Comm comm, MPI_Win *win), (info, comm, win), "")

int MPI_Win_free(MPI_Win *win) {
    has_window = 0;
    note("end");
    return PMPI_Win_free(win);
}

RECORD(Win_attach, (MPI_Win win, void *base, MPI_Aint size), (win, base, size), "%ld at %d", (long)size, offset(base))
RECORD(Win_fence, (int mode, MPI_Win win), (mode, win), "%d", mode)
RECORD(Win_post, (MPI_Group group, int mode, MPI_Win win), (group, mode, win), "%d %d", members(group), mode)
RECORD(Win_start, (MPI_Group group, int mode, MPI_Win win), (group, mode, win), "%d %d", members(group), mode)
RECORD(Win_complete, (MPI_Win win), (win), "")
RECORD(Win_wait, (MPI_Win win), (win), "")
RECORD(Win_test, (MPI_Win win, int *flag), (win, flag), "")
RECORD(Win_lock, (int type, int rank, int mode, MPI_Win win), (type, rank, mode, win), "%d %d %d", type, rank, mode)
RECORD(Win_lock_all, (int mode, MPI_Win win), (mode, win), "%d", mode)
RECORD(Win_unlock, (int rank, MPI_Win win), (rank, win), "%d", rank)
RECORD(Win_unlock_all, (MPI_Win win), (win), "")
RECORD(Win_flush, (int rank, MPI_Win win), (rank, win), "%d", rank)
RECORD(Win_flush_local, (int rank, MPI_Win win), (rank, win), "%d", rank)
RECORD(Win_flush_all, (MPI_Win win), (win), "")
RECORD(Win_flush_local_all, (MPI_Win win), (win), "")
RECORD(Win_sync, (MPI_Win win), (win), "")
RECORD(Barrier, (MPI_Comm comm), (comm), "")
RECORD(Iprobe, (int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status), (source, tag, comm, flag, status), "")

/* The harness waits politely when ranks share CPUs. */
int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request) {
    if (has_window) note("Barrier ");
    return PMPI_Ibarrier(comm, request);
}

/* The harness sends messages too, but none of them is empty. */
int MPI_Isend(const void *data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm, MPI_Request *request) {
    if (has_window && count == 0) note("Isend to %d tag %d", rank, tag);
    return PMPI_Isend(data, count, type, rank, tag, comm, request);
}

int MPI_Recv(void *data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm, MPI_Status *status) {
    if (has_window && count == 0) note("Recv from %d tag %d", rank, tag);
    return PMPI_Recv(data, count, type, rank, tag, comm, status);
}

/* The order in which types are freed does not matter. */
RECORD(Type_free, (MPI_Datatype *type), (type), "")

/* The number of this thread's one-sided requests that are not complete. */
static _Thread_local int pending;

int MPI_Wait(MPI_Request *request, MPI_Status *status) {
    if (pending > 0) note("Wait");
    if (pending > 0) pending--;
    return PMPI_Wait(request, status);
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
    int code = PMPI_Test(request, flag, status);
    if (pending > 0 && *flag) note("Test");
    if (pending > 0 && *flag) pending--;
    return code;
}

#define TARGET int rank, MPI_Aint at, int there, MPI_Datatype there_type
#define THERE rank, at, there, there_type
#define OPERATION(name, request_name, parameters, arguments, ...)               \
    RECORD(name, (LIST parameters, MPI_Win win), (LIST arguments, win), __VA_ARGS__) \
    int MPI_##request_name(LIST parameters, MPI_Win win, MPI_Request *request) { \
        note(#request_name " " __VA_ARGS__);                                    \
        pending++;                                                              \
        return PMPI_##request_name(LIST arguments, win, request);               \
    }

OPERATION(Put, Rput, (const void *origin, int count, MPI_Datatype type, TARGET), (origin, count, type, THERE), "%s, %s",
          buffer(origin, count, type).text, target(THERE).text)
OPERATION(Get, Rget, (void *origin, int count, MPI_Datatype type, TARGET), (origin, count, type, THERE), "%s, %s",
          buffer(origin, count, type).text, target(THERE).text)
OPERATION(Accumulate, Raccumulate, (const void *origin, int count, MPI_Datatype type, TARGET, MPI_Op op),
          (origin, count, type, THERE, op), "%s, %s, op %d", buffer(origin, count, type).text, target(THERE).text,
          (int)PMPI_Op_c2f(op))
OPERATION(Get_accumulate, Rget_accumulate,
          (const void *origin, int count, MPI_Datatype type, void *result, int back, MPI_Datatype back_type, TARGET, MPI_Op op),
          (origin, count, type, result, back, back_type, THERE, op), "%s, %s, %s, op %d", buffer(origin, count, type).text,
          buffer(result, back, back_type).text, target(THERE).text, (int)PMPI_Op_c2f(op))
RECORD(Fetch_and_op, (const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint at, MPI_Op op, MPI_Win win),
       (origin, result, type, rank, at, op, win), "%d %d %s op %d", offset(origin), offset(result),
       target(rank, at, 1, type).text, (int)PMPI_Op_c2f(op))
RECORD(Compare_and_swap,
       (const void *origin, const void *compare, void *result, MPI_Datatype type, int rank, MPI_Aint at, MPI_Win win),
       (origin, compare, result, type, rank, at, win), "%d %d %d %s", offset(origin), offset(compare), offset(result),
       target(rank, at, 1, type).text)
