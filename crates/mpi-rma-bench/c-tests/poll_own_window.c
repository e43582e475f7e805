/* Rank 0 polls its own window through MPI, while the last rank updates it. The update must complete,
 * and rank 0 must see it.
 *
 * Title: A rank that polls its own window for another rank's update
 * Parameters: window_kind
 * Variant full_flush: with MPI_Win_flush between the reads
 * Variant loads: with loads, MPI_Win_sync and MPI_Iprobe
 * Builds on: test:single/op:fop,acc/reduce:no_op,sum/count:1/target:other,self/sync:lock_all,flush,flush_local
 */
#include "epoch.h"

static T read_own_flag(const Window *w) {
    T flag = 0;
    if (is("variant:loads")) {
        let_others_advance();
        TRY(MPI_Win_sync(w->win));
        return *(volatile T *)w->memory;
    }
    TRY(MPI_Fetch_and_op(NULL, &flag, MPI_INT, w->rank, displacement(w, w->rank, 0), MPI_NO_OP, w->win));
    if (is("variant:full_flush")) {
        TRY(MPI_Win_flush(w->rank, w->win));
    } else {
        TRY(MPI_Win_flush_local(w->rank, w->win));
    }
    return flag;
}

static void test(void) {
    Window w = new_window(16);
    set_window(&w, LOCK_ALL, 0);
    if (is("variant:loads") && on_any_rank(!is_unified(&w), w.comm)) {
        SKIP("the windows have the separate memory model");
        free_window(&w);
        return;
    }
    TRY(MPI_Win_lock_all(0, w.win));
    TRY(MPI_Barrier(w.comm));
    if (w.rank == w.size - 1) {
        /* Rank 0 must have left the barrier, which would otherwise deliver the update. */
        usleep(5000);
        T one = 1;
        TRY(MPI_Accumulate(&one, 1, MPI_INT, 0, displacement(&w, 0, 0), 1, MPI_INT, MPI_SUM, w.win));
        TRY(MPI_Win_flush(0, w.win));
    }
    if (w.rank == 0) {
        T flag;
        while (!(flag = read_own_flag(&w))) sched_yield();
        EXPECT(flag, 1, "the value that ended the polling");
    }
    TRY(MPI_Win_unlock_all(w.win));
    free_window(&w);
}
