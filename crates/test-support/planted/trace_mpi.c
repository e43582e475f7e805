/* Traces MPI's one-sided calls. Ranks are given as those of the world. */
#include <fcntl.h>
#include <mpi.h>
#include <string.h>

#include "trace.h"

enum { MOST_WINDOWS = 64 };

/* This case's windows, in the order of their making. */
static struct { MPI_Win handle; int is_dynamic; char name[64]; } windows[MOST_WINDOWS];
static int made, live, own_rank;

/* A file in which all ranks say where their dynamic windows start. */
static int starts;

static off_t start_of(int rank, int window) {
    return (rank * MOST_WINDOWS + window) * sizeof(MPI_Aint);
}

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *granted) {
    int code = PMPI_Init_thread(argc, argv, wanted, granted);
    PMPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    begin_trace(own_rank, wanted == MPI_THREAD_SINGLE     ? "MPI_THREAD_SINGLE"
                          : wanted == MPI_THREAD_FUNNELED ? "MPI_THREAD_FUNNELED"
                          : wanted == MPI_THREAD_MULTIPLE ? "MPI_THREAD_MULTIPLE"
                                                          : "another thread level");
    char path[4096];
    snprintf(path, sizeof path, "%s/starts", getenv("TRACE"));
    if ((starts = open(path, O_RDWR | O_CREAT, 0600)) < 0) abort();
    return code;
}

int MPI_Finalize(void) {
    fflush(trace);
    return PMPI_Finalize();
}

static int remember(int code, const MPI_Win *win, const char *kind, int unit, MPI_Info info) {
    if (code != MPI_SUCCESS) return code;
    if (made == MOST_WINDOWS) abort();
    windows[made].handle = *win;
    windows[made].is_dynamic = !strcmp(kind, "dynamic");
    snprintf(windows[made].name, sizeof windows[made].name, "%s window %d%s%s", kind, made,
             unit == 1 ? "" : " not in bytes", info == MPI_INFO_NULL ? "" : " with info");
    made++, live++;
    return code;
}

int MPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win) {
    return remember(PMPI_Win_allocate(size, unit, info, comm, base, win), win, "allocated", unit, info);
}

int MPI_Win_create(void *base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *win) {
    return remember(PMPI_Win_create(base, size, unit, info, comm, win), win, "created", unit, info);
}

int MPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *win) {
    return remember(PMPI_Win_create_dynamic(info, comm, win), win, "dynamic", 1, info);
}

static int number(MPI_Win win) {
    for (int index = made - 1; index >= 0; index--)
        if (windows[index].handle == win) return index;
    abort();
}

int MPI_Win_attach(MPI_Win win, void *base, MPI_Aint size) {
    MPI_Aint start;
    PMPI_Get_address(base, &start);
    if (pwrite(starts, &start, sizeof start, start_of(own_rank, number(win))) < 0) abort();
    return PMPI_Win_attach(win, base, size);
}

int MPI_Win_free(MPI_Win *win) {
    note("free", "", "-");
    if (--live == 0) made = 0;
    return PMPI_Win_free(win);
}

static int member(MPI_Group group, int rank) {
    MPI_Group world;
    int found;
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(group, 1, &rank, world, &found);
    PMPI_Group_free(&world);
    return found;
}

static int in_world(MPI_Win win, int rank) {
    MPI_Group group;
    PMPI_Win_get_group(win, &group);
    int found = member(group, rank);
    PMPI_Group_free(&group);
    return found;
}

/* Returned by value, so that one call can format several. */
typedef struct { char text[128]; } Text;

#define TEXT(...) ({ Text made_text; snprintf(made_text.text, sizeof made_text.text, __VA_ARGS__); made_text; })

static Text elements(int count, MPI_Datatype type) {
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    PMPI_Type_get_name(type, name, &length);
    return TEXT("%d %.60s", count, name);
}

/* A local buffer. Its elements are given only if they are not the target's. */
static Text buffer(const char *role, const void *address, int count, MPI_Datatype type, int there,
                   MPI_Datatype there_type) {
    if (count == there && type == there_type) return TEXT("%s~%ld", role, (long)address);
    return TEXT("%s~%ld as %.80s", role, (long)address, elements(count, type).text);
}

static Text target(int rank, MPI_Aint at, int count, MPI_Datatype type, MPI_Win win) {
    MPI_Aint start = 0;
    int window = number(win), world_rank = in_world(win, rank);
    if (windows[window].is_dynamic && pread(starts, &start, sizeof start, start_of(world_rank, window)) < 0) abort();
    return TEXT("%.80s rank %d disp@%ld", elements(count, type).text, world_rank, (long)(at - start));
}

static Text members(MPI_Group group) {
    int size;
    PMPI_Group_size(group, &size);
    return size == 1 ? TEXT("rank %d", member(group, 0)) : TEXT("%d ranks", size);
}

static const char *reduction(MPI_Op op) {
    return op == MPI_SUM ? "MPI_SUM" : op == MPI_REPLACE ? "MPI_REPLACE" : op == MPI_NO_OP ? "MPI_NO_OP" : "another op";
}

static unsigned long value(const void *element, MPI_Datatype type) {
    unsigned long bits = 0;
    int size;
    PMPI_Type_size(type, &size);
    memcpy(&bits, element, size);
    return bits;
}

#define NOTE(event, ...) note(event, windows[number(win)].name, __VA_ARGS__)
#define TARGET int rank, MPI_Aint at, int there, MPI_Datatype there_type
#define THERE target(rank, at, there, there_type, win).text
#define BUFFER(name, count, type) buffer(#name, name, count, type, there, there_type).text

int MPI_Put(const void *origin, int count, MPI_Datatype type, TARGET, MPI_Win win) {
    NOTE("move", "Put %s %s", THERE, BUFFER(origin, count, type));
    return PMPI_Put(origin, count, type, rank, at, there, there_type, win);
}

int MPI_Get(void *result, int count, MPI_Datatype type, TARGET, MPI_Win win) {
    NOTE("move", "Get %s %s", THERE, BUFFER(result, count, type));
    return PMPI_Get(result, count, type, rank, at, there, there_type, win);
}

int MPI_Accumulate(const void *origin, int count, MPI_Datatype type, TARGET, MPI_Op op, MPI_Win win) {
    NOTE("move", "Accumulate %s %s %s", reduction(op), THERE, BUFFER(origin, count, type));
    return PMPI_Accumulate(origin, count, type, rank, at, there, there_type, op, win);
}

int MPI_Get_accumulate(const void *origin, int count, MPI_Datatype type, void *result, int back,
                       MPI_Datatype back_type, TARGET, MPI_Op op, MPI_Win win) {
    NOTE("move", "Get_accumulate %s %s %s %s", reduction(op), THERE, BUFFER(origin, count, type),
         BUFFER(result, back, back_type));
    return PMPI_Get_accumulate(origin, count, type, result, back, back_type, rank, at, there, there_type, op, win);
}

int MPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint at, MPI_Op op, MPI_Win win) {
    NOTE("move", "Fetch_and_op %s %s origin~%ld result~%ld {%#lx}", reduction(op),
         target(rank, at, 1, type, win).text, (long)origin, (long)result, value(origin, type));
    return PMPI_Fetch_and_op(origin, result, type, rank, at, op, win);
}

/* This thread's last compare-and-swap, until a call completes it. */
static _Thread_local struct { const void *result; unsigned long expected; MPI_Datatype type; } swap;

int MPI_Compare_and_swap(const void *origin, const void *compare, void *result, MPI_Datatype type, int rank,
                         MPI_Aint at, MPI_Win win) {
    swap.result = result, swap.expected = value(compare, type), swap.type = type;
    NOTE("move", "Compare_and_swap %s origin~%ld compare~%ld result~%ld {%#lx if %#lx}",
         target(rank, at, 1, type, win).text, (long)origin, (long)compare, (long)result, value(origin, type),
         swap.expected);
    return PMPI_Compare_and_swap(origin, compare, result, type, rank, at, win);
}

/* A swap that fails writes nothing, so it is other work than one that succeeds. */
static const char *swap_outcome(void) {
    const void *result = swap.result;
    swap.result = NULL;
    return !result ? "" : value(result, swap.type) == swap.expected ? " {swapped}" : " {not swapped}";
}

#define SYNCHRONISATION(event, name, parameters, arguments, ...)             \
    int MPI_Win_##name parameters {                                          \
        int code = PMPI_Win_##name arguments;                                \
        NOTE(event, "%s%s", TEXT(#name __VA_ARGS__).text, swap_outcome());   \
        return code;                                                         \
    }

/* Libraries number their assertions differently, so only 0 is spelt out. */
#define ASSERTION (assertion ? "some" : "0")

SYNCHRONISATION("epoch", fence, (int assertion, MPI_Win win), (assertion, win), " assert %s", ASSERTION)
SYNCHRONISATION("epoch", post, (MPI_Group group, int assertion, MPI_Win win), (group, assertion, win),
                " %.20s assert %s", members(group).text, ASSERTION)
SYNCHRONISATION("epoch", start, (MPI_Group group, int assertion, MPI_Win win), (group, assertion, win),
                " %.20s assert %s", members(group).text, ASSERTION)
SYNCHRONISATION("epoch", complete, (MPI_Win win), (win), "")
SYNCHRONISATION("epoch", wait, (MPI_Win win), (win), "")
SYNCHRONISATION("lock", lock, (int type, int rank, int assertion, MPI_Win win), (type, rank, assertion, win),
                " %s rank %d assert %s", type == MPI_LOCK_SHARED ? "shared" : "exclusive", in_world(win, rank), ASSERTION)
SYNCHRONISATION("lock", lock_all, (int assertion, MPI_Win win), (assertion, win), " assert %s", ASSERTION)
SYNCHRONISATION("unlock", unlock, (int rank, MPI_Win win), (rank, win), " rank %d", in_world(win, rank))
SYNCHRONISATION("unlock", unlock_all, (MPI_Win win), (win), "")
SYNCHRONISATION("complete", flush, (int rank, MPI_Win win), (rank, win), " rank %d", in_world(win, rank))
SYNCHRONISATION("complete", flush_local, (int rank, MPI_Win win), (rank, win), " rank %d", in_world(win, rank))
SYNCHRONISATION("complete", flush_all, (MPI_Win win), (win), "")
SYNCHRONISATION("complete", flush_local_all, (MPI_Win win), (win), "")
SYNCHRONISATION("complete", sync, (MPI_Win win), (win), "")

/* OSU's loops read MPI's clock inside what they time. */
double MPI_Wtime(void) {
    if (made) note("complete", windows[made - 1].name, "Wtime");
    return PMPI_Wtime();
}
