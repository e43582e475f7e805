/* These functions create and free the kind of window that the parameters ask for.
 *
 * Builds on: test:window
 */
#include "job.h"

/* The type of the window's elements. */
#ifndef ELEMENT
#define ELEMENT int
#define ELEMENT_TYPE MPI_INT
#endif
typedef ELEMENT T;

enum kind { ALLOCATED, CREATED, DYNAMIC, SHARED };

/* What the other ranks must know about one rank's part of a window. */
typedef struct {
    MPI_Aint length; /* In elements. */
    MPI_Aint unit;
    MPI_Aint address;
} Part;

typedef struct {
    enum kind kind;
    MPI_Comm comm;
    int rank, size;
    /* The ranks form a ring, in which each rank accesses the one on its right. */
    int left, right;
    long length;
    int unit;
    MPI_Info info;
    /* The rank's own part. A test may supply it for a created or dynamic window. */
    T *memory;
    int owns_memory;
    Part parts[MAX_RANKS];
    MPI_Win win;
} Window;

static inline enum kind chosen_kind(void) {
    static const char *const kinds[] = {"window_kind:allocate", "window_kind:create", "window_kind:dynamic",
                                        "window_kind:shared", NULL};
    return choice(kinds, ALLOCATED);
}

static inline MPI_Comm new_communicator(enum kind kind) {
    int rank;
    TRY(MPI_Comm_rank(world, &rank));
    MPI_Comm comm = world;
    if (is("communicator:self")) return MPI_COMM_SELF;
    if (is("communicator:reversed")) TRY(MPI_Comm_split(world, 0, -rank, &comm));
    if (is("communicator:halves")) TRY(MPI_Comm_split(world, rank % 2, 0, &comm));
    if (kind != SHARED) return comm;

    MPI_Comm host;
    TRY(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host));
    if (comm != world) TRY(MPI_Comm_free(&comm));
    return host;
}

/* Describes a window with `length` elements on this rank. A test may change it before `create_window`. */
static inline Window plan_window(enum kind kind, long length) {
    Window w = {.kind = kind, .length = length, .unit = sizeof(T), .info = MPI_INFO_NULL};
    w.comm = new_communicator(kind);
    TRY(MPI_Comm_rank(w.comm, &w.rank));
    TRY(MPI_Comm_size(w.comm, &w.size));
    w.left = (w.rank + w.size - 1) % w.size;
    w.right = (w.rank + 1) % w.size;
    return w;
}

static inline void create_window(Window *w) {
    MPI_Aint bytes = w->length * sizeof(T);
    w->owns_memory = (w->kind == CREATED || w->kind == DYNAMIC) && !w->memory && bytes > 0;
    if (w->owns_memory) w->memory = allocate(bytes);
    switch (w->kind) {
    case ALLOCATED: TRY(MPI_Win_allocate(bytes, w->unit, w->info, w->comm, &w->memory, &w->win)); break;
    case CREATED: TRY(MPI_Win_create(w->memory, bytes, w->unit, w->info, w->comm, &w->win)); break;
    case DYNAMIC: TRY(MPI_Win_create_dynamic(w->info, w->comm, &w->win)); break;
    case SHARED: TRY(MPI_Win_allocate_shared(bytes, w->unit, w->info, w->comm, &w->memory, &w->win)); break;
    }
    TRY(MPI_Win_set_errhandler(w->win, MPI_ERRORS_RETURN));

    Part own = {.length = w->length, .unit = w->unit};
    if (w->kind == DYNAMIC && bytes > 0) {
        TRY(MPI_Win_attach(w->win, w->memory, bytes));
        TRY(MPI_Get_address(w->memory, &own.address));
    }
    TRY(MPI_Allgather(&own, 3, MPI_AINT, w->parts, 3, MPI_AINT, w->comm));
    progress();
}

static inline Window new_window(long length) {
    Window w = plan_window(chosen_kind(), length);
    create_window(&w);
    return w;
}

static inline void free_window(Window *w) {
    TRY(MPI_Barrier(w->comm));
    if (w->kind == DYNAMIC && w->length > 0) TRY(MPI_Win_detach(w->win, w->memory));
    TRY(MPI_Win_free(&w->win));
    EXPECT(w->win == MPI_WIN_NULL, 1, "whether MPI_Win_free set the handle to MPI_WIN_NULL");
    if (w->owns_memory) free(w->memory);
    if (w->comm != world && w->comm != MPI_COMM_SELF) TRY(MPI_Comm_free(&w->comm));
}

/* Returns the displacement of an element in the target's part. */
static inline MPI_Aint displacement(const Window *w, int target, long position) {
    MPI_Aint bytes = position * sizeof(T);
    return w->kind == DYNAMIC ? w->parts[target].address + bytes : bytes / w->parts[target].unit;
}

/* Whether loads and stores see the same copy of the window as one-sided operations do. */
static inline int is_unified(const Window *w) {
    int *model, is_set;
    TRY(MPI_Win_get_attr(w->win, MPI_WIN_MODEL, &model, &is_set));
    return is_set && *model == MPI_WIN_UNIFIED;
}
