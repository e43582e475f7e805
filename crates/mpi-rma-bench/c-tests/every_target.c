/* In one epoch, every rank accesses every rank, itself included. Each origin has its own element.
 *
 * Title: from every rank to every rank in one epoch
 * Parameters: op sync:lock_all,fence,pscw,lock,flush_all window_kind communicator:world,reversed
 * Builds on: test:communicators
 */
#include "operation.h"

static void begin_epoch_on_all(const Window *w, enum sync sync) {
    if (sync == PSCW) {
        MPI_Group all;
        TRY(MPI_Win_get_group(w->win, &all));
        TRY(MPI_Win_post(all, 0, w->win));
        TRY(MPI_Win_start(all, 0, w->win));
        TRY(MPI_Group_free(&all));
    } else if (sync == LOCK) {
        for (int target = 0; target < w->size; target++) lock(w, sync, target);
    } else {
        begin_epoch(w, sync);
    }
}

static void end_epoch_on_all(const Window *w, enum sync sync) {
    if (sync == LOCK)
        for (int target = 0; target < w->size; target++)
            if (target != w->right) unlock(w, sync, target);
    end_epoch(w, sync);
}

static void test(void) {
    enum op op = chosen_op();
    enum sync sync = chosen_sync();
    Window w = new_window(MAX_RANKS);
    begin_local_access(&w, sync);
    for (int i = 0; i < MAX_RANKS; i++) w.memory[i] = 100 * w.rank + i + 1;
    end_local_access(&w, sync);
    TRY(MPI_Barrier(w.comm));

    T origins[MAX_RANKS];
    T results[MAX_RANKS] = {0};
    Operation operations[MAX_RANKS];
    begin_epoch_on_all(&w, sync);
    for (int target = 0; target < w.size; target++) {
        origins[target] = 10000 + 100 * w.rank + target;
        operations[target] = contiguous(op, &origins[target], &results[target], 1, target, displacement(&w, target, w.rank));
        operations[target].compare = 100 * target + w.rank + 1;
        issue_and_wait(&operations[target], w.win);
    }
    end_epoch_on_all(&w, sync);

    begin_local_access(&w, sync);
    for (int peer = 0; peer < w.size; peer++) {
        T expected = updated(op, 100 * w.rank + peer + 1, 10000 + 100 * peer + w.rank);
        EXPECT(w.memory[peer], expected, "the element that rank %d accessed", peer);
        if (fetches(op)) EXPECT(results[peer], 100 * peer + w.rank + 1, "the value fetched from rank %d", peer);
    }
    end_local_access(&w, sync);
    free_window(&w);
}
