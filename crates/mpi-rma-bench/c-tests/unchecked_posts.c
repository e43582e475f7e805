/* Each rank posts before a barrier and starts after it, so both calls may assert MPI_MODE_NOCHECK.
 * The window then goes through several such epochs, and one rank is late in each.
 *
 * Title: A series of epochs that post and start with MPI_MODE_NOCHECK
 * Parameters: window_kind
 * Builds on: test:epoch_series/sync:pscw
 * Properties: racy
 */
#include "epoch.h"

static void test(void) {
    Window w = new_window(16);
    set_window(&w, PSCW, 0);
    MPI_Group origins = group_of(&w, 1, &w.left);
    MPI_Group targets = group_of(&w, 1, &w.right);
    for (int round = 1; round <= repetitions(10); round++) {
        T value = 10000 * round + w.rank;
        TRY(MPI_Win_post(origins, MPI_MODE_NOCHECK, w.win));
        TRY(MPI_Barrier(w.comm));
        if (round % w.size == w.rank) usleep(100);
        TRY(MPI_Win_start(targets, MPI_MODE_NOCHECK, w.win));
        TRY(MPI_Put(&value, 1, MPI_INT, w.right, displacement(&w, w.right, 0), 1, MPI_INT, w.win));
        TRY(MPI_Win_complete(w.win));
        TRY(MPI_Win_wait(w.win));
        EXPECT(w.memory[0], 10000 * round + w.left, "in round %d, the element that was put", round);
        progress();
    }
    TRY(MPI_Group_free(&origins));
    TRY(MPI_Group_free(&targets));
    free_window(&w);
}
