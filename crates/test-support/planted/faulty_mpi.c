/* An MPI with one fault that `check` must find and name. FAULTY has one effect:
 *   drop, crash, hang, refuse   of an operation
 *   flatten                     a derived type is taken for so many adjacent elements
 *   split                       MPI_Fetch_and_op of an int is a read, a pause and a write
 *   overtake                    an MPI_Accumulate waits until the next operation has been made
 *   share                       an exclusive lock is a shared one
 *   stray                       a put that should move nothing writes an int to the next rank
 *   misreport                   MPI_WIN_SIZE is wrong, and so are the parts from MPI_Win_shared_query
 *   stall=FILE                  an operation, or that in stall_at=NAME, stalls if it is the first to create
 *                               the file; this word must be the last
 * The first five are limited by any of call=NAME, from=BYTES, exactly=BYTES, one_in=N (at random), and
 * origin=, result= or target= with a type's constructor.
 */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { STALL_SECONDS = 60 };

typedef struct {
    void *address;
    int count;
    MPI_Datatype type;
} Buffer;

/* Whether FAULTY has this word. */
static int has(const char *key, const char *value) {
    const char *found = strstr(getenv("FAULTY"), key);
    if (!found) return 0;
    found += strlen(key);
    return strcspn(found, " ") == strlen(value) && !strncmp(found, value, strlen(value));
}

static int allows(const char *key, const char *value) {
    return !strstr(getenv("FAULTY"), key) || has(key, value);
}

static const char *constructor(MPI_Datatype type) {
    int unused, combiner;
    PMPI_Type_get_envelope(type, &unused, &unused, &unused, &combiner);
    return combiner == MPI_COMBINER_VECTOR     ? "vector"
           : combiner == MPI_COMBINER_INDEXED  ? "indexed"
           : combiner == MPI_COMBINER_SUBARRAY ? "subarray"
           : combiner == MPI_COMBINER_STRUCT   ? "struct"
           : combiner == MPI_COMBINER_RESIZED  ? "resized"
                                               : "";
}

static long bytes(Buffer buffer) {
    MPI_Count size;
    PMPI_Type_size_x(buffer.type, &size);
    return size * buffer.count;
}

/* Returns what follows `key` in FAULTY, or NULL. */
static const char *setting(const char *key) {
    const char *found = strstr(getenv("FAULTY"), key);
    return found ? found + strlen(key) : NULL;
}

static int is_drawn(unsigned one_in) {
    unsigned number;
    return getrandom(&number, sizeof number, 0) == sizeof number && number % one_in == 0;
}

/* Whether the operation is to go ahead. */
static int survives(const char *call, Buffer *origin, Buffer *result, Buffer *target) {
    int may_stall = setting("stall=") && allows("stall_at=", call);
    if (may_stall && open(setting("stall="), O_CREAT | O_EXCL, 0600) >= 0) sleep(STALL_SECONDS);
    if (!allows("call=", call)) return 1;
    if (setting("from=") && bytes(*target) < atol(setting("from="))) return 1;
    if (setting("exactly=") && bytes(*target) != atol(setting("exactly="))) return 1;
    if (setting("one_in=") && !is_drawn(atoi(setting("one_in=")))) return 1;
    Buffer *buffers[] = {origin, result, target};
    const char *keys[] = {"origin=", "result=", "target="};
    for (int i = 0; i < 3; i++)
        if (!allows(keys[i], buffers[i] ? constructor(buffers[i]->type) : "")) return 1;
    if (has("crash", "")) raise(SIGSEGV);
    while (has("hang", "")) sleep(1);
    for (int i = 0; i < 3 && has("flatten", ""); i++)
        if (strstr(getenv("FAULTY"), keys[i])) *buffers[i] = (Buffer){buffers[i]->address, bytes(*buffers[i]), MPI_BYTE};
    return !has("drop", "") && !has("refuse", "");
}

static struct { Buffer origin, target; int rank; MPI_Aint at; MPI_Op op; MPI_Win win; } held;

static int release(int code) {
    Buffer o = held.origin, t = held.target;
    held.origin.address = NULL;
    if (o.address) PMPI_Accumulate(o.address, o.count, o.type, held.rank, held.at, t.count, t.type, held.op, held.win);
    return code;
}

#define TARGET int rank, MPI_Aint at, int there, MPI_Datatype there_type
#define LIST(...) __VA_ARGS__

/* Defines an operation and its form with a request. */
#define BOTH(name, request_name, parameters, buffers, result, arguments)                     \
    int MPI_##name(LIST parameters, MPI_Win win) {                                           \
        Buffer t = {NULL, there, there_type}, LIST buffers;                                  \
        if (!survives("MPI_" #name, &o, result, &t)) return REFUSAL;                         \
        HOLD(name)                                                                           \
        return release(PMPI_##name(LIST arguments, win));                                    \
    }                                                                                        \
    int MPI_##request_name(LIST parameters, MPI_Win win, MPI_Request *request) {             \
        Buffer t = {NULL, there, there_type}, LIST buffers;                                  \
        *request = MPI_REQUEST_NULL;                                                         \
        if (!survives("MPI_" #request_name, &o, result, &t)) return REFUSAL;                 \
        return release(PMPI_##request_name(LIST arguments, win, request));                   \
    }

#define REFUSAL (has("refuse", "") ? MPI_ERR_TYPE : MPI_SUCCESS)
#define ORIGIN o = {(void *)origin, count, type}
#define OURS o.address, o.count, o.type
#define THEIRS rank, at, t.count, t.type

/* The window must not be dynamic. */
static void write_stray_int(MPI_Win win) {
    static const int stray = -7;
    int rank, size;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    PMPI_Put(&stray, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, win);
}

#define HOLD(name) \
    if (has("stray", "") && (rank == MPI_PROC_NULL || bytes(t) == 0)) write_stray_int(win);

BOTH(Put, Rput, (const void *origin, int count, MPI_Datatype type, TARGET), (ORIGIN), NULL, (OURS, THEIRS))
BOTH(Get, Rget, (void *origin, int count, MPI_Datatype type, TARGET), (ORIGIN), NULL, (OURS, THEIRS))
BOTH(Get_accumulate, Rget_accumulate,
     (const void *origin, int count, MPI_Datatype type, void *result, int back, MPI_Datatype back_type, TARGET, MPI_Op op),
     (ORIGIN, r = {result, back, back_type}), &r, (OURS, r.address, r.count, r.type, THEIRS, op))

#undef HOLD
#define HOLD(name) \
    if (has("overtake", "") && !held.origin.address) return held = (typeof(held)){o, t, rank, at, op, win}, MPI_SUCCESS;

BOTH(Accumulate, Raccumulate, (const void *origin, int count, MPI_Datatype type, TARGET, MPI_Op op), (ORIGIN), NULL,
     (OURS, THEIRS, op))

int MPI_Win_unlock_all(MPI_Win win) {
    release(0);
    return PMPI_Win_unlock_all(win);
}

int MPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint at, MPI_Op op, MPI_Win win) {
    if (!survives("MPI_Fetch_and_op", NULL, NULL, &(Buffer){NULL, 1, type})) return REFUSAL;
    if (!has("split", "")) return release(PMPI_Fetch_and_op(origin, result, type, rank, at, op, win));
    PMPI_Fetch_and_op(origin, result, type, rank, at, MPI_NO_OP, win), PMPI_Win_flush(rank, win);
    int updated = *(const int *)origin + (op == MPI_SUM ? *(int *)result : 0);
    usleep(1);
    PMPI_Accumulate(&updated, 1, type, rank, at, 1, type, MPI_REPLACE, win);
    return PMPI_Win_flush(rank, win);
}

int MPI_Compare_and_swap(const void *origin, const void *compare, void *result, MPI_Datatype type, int rank,
                         MPI_Aint at, MPI_Win win) {
    if (!survives("MPI_Compare_and_swap", NULL, NULL, &(Buffer){NULL, 1, type})) return REFUSAL;
    return PMPI_Compare_and_swap(origin, compare, result, type, rank, at, win);
}

int MPI_Win_lock(int type, int rank, int assertion, MPI_Win win) {
    return PMPI_Win_lock(has("share", "") ? MPI_LOCK_SHARED : type, rank, assertion, win);
}

/* Gives a rank that should have been kept out the time to get in. */
int MPI_Win_flush(int rank, MPI_Win win) {
    int code = PMPI_Win_flush(rank, win);
    if (has("share", "")) usleep(1);
    return code;
}

#if MPI_VERSION >= 4
int MPI_Put_c(const void *origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint at, MPI_Count there,
              MPI_Datatype there_type, MPI_Win win) {
    if (!survives("MPI_Put_c", NULL, NULL, &(Buffer){NULL, 1, type})) return REFUSAL;
    return PMPI_Put_c(origin, count, type, rank, at, there, there_type, win);
}
#endif

int MPI_Win_get_attr(MPI_Win win, int key, void *value, int *is_set) {
    static MPI_Aint wrong_size = 1;
    int code = PMPI_Win_get_attr(win, key, value, is_set);
    if (has("misreport", "") && key == MPI_WIN_SIZE) *(MPI_Aint **)value = &wrong_size;
    return code;
}

int MPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, int *unit, void *base) {
    return PMPI_Win_shared_query(win, has("misreport", "") ? 0 : rank, size, unit, base);
}
