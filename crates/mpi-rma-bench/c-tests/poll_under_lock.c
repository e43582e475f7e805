/* Rank 0 locks a window, reads a flag and unlocks, until the last rank has set the flag under an
 * exclusive lock. Locks need not be fair, so rank 0 pauses between its attempts.
 *
 * Title: A rank that polls a flag by locking and unlocking
 * Parameters: sync:lock_all,lock,exclusive window_kind
 * Variant remote_flag: in the other rank's window
 * Builds on: test:single/op:put,get/count:1/target:other,self/sync:lock_all,lock,exclusive test:poll_own_window
 */
#include "epoch.h"

static void test(void) {
    enum sync sync = chosen_sync();
    Window w = new_window(16);
    set_window(&w, sync, 0);
    int setter = w.size - 1;
    int owner = is("variant:remote_flag") ? setter : 0;
    MPI_Aint flag_displacement = displacement(&w, owner, 0);
    if (w.rank == setter) {
        usleep(5000);
        T one = 1;
        lock(&w, EXCLUSIVE, owner);
        TRY(MPI_Put(&one, 1, MPI_INT, owner, flag_displacement, 1, MPI_INT, w.win));
        unlock(&w, EXCLUSIVE, owner);
    }
    if (w.rank == 0) {
        T flag = 0;
        while (!flag) {
            usleep(100);
            lock(&w, sync, owner);
            TRY(MPI_Get(&flag, 1, MPI_INT, owner, flag_displacement, 1, MPI_INT, w.win));
            unlock(&w, sync, owner);
        }
        EXPECT(flag, 1, "the value that ended the polling");
    }
    free_window(&w);
}
