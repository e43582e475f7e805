/* Epochs of active synchronisation follow each other with no barrier in between, as in a halo exchange.
 * One rank is late in each round, so the others run ahead as far as the library lets them.
 *
 * Title: A series of epochs with no barriers between them
 * Parameters: sync:fence,pscw window_kind
 * Variant assertions: with every assertion that is true
 * Builds on: test:communicators/op:put,get test:single/op:put,get/assertions:no,yes/promise:local,remote
 * Properties: racy
 */
#include "epoch.h"

static int assertion(int mode) {
    return is("variant:assertions") ? mode : 0;
}

static void test(void) {
    enum sync sync = chosen_sync();
    Window w = new_window(16);
    set_window(&w, sync, 0);
    MPI_Group origins = group_of(&w, 1, &w.left);
    MPI_Group targets = group_of(&w, 1, &w.right);
    for (int round = 1; round <= repetitions(20); round++) {
        if (round % w.size == w.rank) usleep(100);
        /* The origin overwrites element 0, and reads element 1. Neither may happen before the target is ready. */
        w.memory[0] = -1;
        w.memory[1] = 100 * round + w.rank;
        T value = 10000 * round + w.rank;
        T fetched = 0;
        if (sync == FENCE) {
            TRY(MPI_Win_fence(assertion(MPI_MODE_NOPRECEDE), w.win));
        } else {
            TRY(MPI_Win_post(origins, 0, w.win));
            TRY(MPI_Win_start(targets, 0, w.win));
        }
        TRY(MPI_Put(&value, 1, MPI_INT, w.right, displacement(&w, w.right, 0), 1, MPI_INT, w.win));
        TRY(MPI_Get(&fetched, 1, MPI_INT, w.right, displacement(&w, w.right, 1), 1, MPI_INT, w.win));
        if (sync == FENCE) {
            TRY(MPI_Win_fence(assertion(MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED), w.win));
        } else {
            TRY(MPI_Win_complete(w.win));
            TRY(MPI_Win_wait(w.win));
        }
        EXPECT(w.memory[0], 10000 * round + w.left, "in round %d, the element that was put", round);
        EXPECT(fetched, 100 * round + w.right, "in round %d, the element that was fetched", round);
        progress();
    }
    TRY(MPI_Group_free(&origins));
    TRY(MPI_Group_free(&targets));
    free_window(&w);
}
