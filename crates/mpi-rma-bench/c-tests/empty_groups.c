/* MPI_Win_post and MPI_Win_start are given empty groups. The window must work afterwards.
 *
 * Title: Post, start and complete with empty groups
 * Parameters: sync:pscw,pscw_test window_kind
 * Variant one_pair: on all ranks but one origin and one target
 * Builds on: test:communicators test:empty_epochs
 */
#include "exchange.h"

static void test(void) {
    enum sync sync = chosen_sync();
    Window w = new_window(64);
    int origin = 0;
    int target = w.size - 1;
    int is_origin = is("variant:one_pair") && w.rank == origin;
    int is_target = is("variant:one_pair") && w.rank == target;
    MPI_Group origins = is_target ? group_of(&w, 1, &origin) : MPI_GROUP_EMPTY;
    MPI_Group targets = is_origin ? group_of(&w, 1, &target) : MPI_GROUP_EMPTY;
    set_window(&w, sync, 0);
    for (T value = 1; value <= 3; value++) {
        TRY(MPI_Win_post(origins, 0, w.win));
        TRY(MPI_Win_start(targets, 0, w.win));
        if (is_origin) TRY(MPI_Put(&value, 1, MPI_INT, target, displacement(&w, target, 0), 1, MPI_INT, w.win));
        end_epoch(&w, sync);
        EXPECT(w.memory[0], is_target ? value : 0, "window[0]");
    }
    if (is_target) TRY(MPI_Group_free(&origins));
    if (is_origin) TRY(MPI_Group_free(&targets));
    exchange(&w, sync);
    free_window(&w);
}
