/* These functions open and close an epoch in which each rank accesses the rank on its right. */
#include "window.h"

enum sync { FENCE, PSCW, PSCW_TEST, LOCK, EXCLUSIVE, LOCK_ALL, FLUSH, FLUSH_ALL, FLUSH_LOCAL, FLUSH_LOCAL_ALL, SYNCS };

static const char *const sync_names[] = {"sync:fence",       "sync:pscw",           "sync:pscw_test", "sync:lock",
                                         "sync:exclusive",   "sync:lock_all",       "sync:flush",     "sync:flush_all",
                                         "sync:flush_local", "sync:flush_local_all", NULL};

static inline enum sync chosen_sync(void) {
    return choice(sync_names, LOCK_ALL);
}

static inline int is_active(enum sync sync) {
    return sync == FENCE || sync == PSCW || sync == PSCW_TEST;
}

static inline int locks_all(enum sync sync) {
    return sync == LOCK_ALL || sync == FLUSH_ALL || sync == FLUSH_LOCAL_ALL;
}

static inline MPI_Group group_of(const Window *w, int count, const int ranks[]) {
    MPI_Group all, group;
    TRY(MPI_Win_get_group(w->win, &all));
    TRY(MPI_Group_incl(all, count, ranks, &group));
    TRY(MPI_Group_free(&all));
    return group;
}

static inline void lock(const Window *w, enum sync sync, int target) {
    if (locks_all(sync)) {
        TRY(MPI_Win_lock_all(0, w->win));
    } else {
        TRY(MPI_Win_lock(sync == EXCLUSIVE ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, w->win));
    }
}

static inline void unlock(const Window *w, enum sync sync, int target) {
    if (locks_all(sync)) {
        TRY(MPI_Win_unlock_all(w->win));
    } else {
        TRY(MPI_Win_unlock(target, w->win));
    }
}

static inline void begin_epoch(const Window *w, enum sync sync) {
    if (sync == FENCE) {
        TRY(MPI_Win_fence(0, w->win));
    } else if (is_active(sync)) {
        MPI_Group origins = group_of(w, 1, &w->left);
        MPI_Group targets = group_of(w, 1, &w->right);
        TRY(MPI_Win_post(origins, 0, w->win));
        TRY(MPI_Win_start(targets, 0, w->win));
        TRY(MPI_Group_free(&origins));
        TRY(MPI_Group_free(&targets));
    } else {
        lock(w, sync, w->right);
    }
}

/* When this returns, the operations of all ranks are complete. */
static inline void end_epoch(const Window *w, enum sync sync) {
    if (sync == FENCE) TRY(MPI_Win_fence(MPI_MODE_NOSUCCEED, w->win));
    if (sync == PSCW || sync == PSCW_TEST) TRY(MPI_Win_complete(w->win));
    if (sync == PSCW) TRY(MPI_Win_wait(w->win));
    for (int is_done = 0; sync == PSCW_TEST && !is_done; sched_yield()) TRY(MPI_Win_test(w->win, &is_done));
    if (sync == FLUSH) TRY(MPI_Win_flush(w->right, w->win));
    if (sync == FLUSH_ALL) TRY(MPI_Win_flush_all(w->win));
    if (sync == FLUSH_LOCAL) TRY(MPI_Win_flush_local(w->right, w->win));
    if (sync == FLUSH_LOCAL_ALL) TRY(MPI_Win_flush_local_all(w->win));
    if (!is_active(sync)) unlock(w, sync, w->right);
    TRY(MPI_Barrier(w->comm));
    progress();
}

/* Under passive synchronisation, a rank must lock its own part before it loads or stores. */
static inline void begin_local_access(const Window *w, enum sync sync) {
    if (!is_active(sync)) lock(w, sync, w->rank);
}

static inline void end_local_access(const Window *w, enum sync sync) {
    if (!is_active(sync)) unlock(w, sync, w->rank);
}

/* Sets every element of each rank's part, and waits until all ranks have done so. */
static inline void set_window(const Window *w, enum sync sync, T value) {
    begin_local_access(w, sync);
    for (long i = 0; i < w->length; i++) w->memory[i] = value;
    end_local_access(w, sync);
    TRY(MPI_Barrier(w->comm));
}
