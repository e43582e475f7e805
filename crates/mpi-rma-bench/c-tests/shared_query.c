/* Since MPI 4.1, MPI_Win_shared_query also accepts allocated and created windows. It returns the size 0
 * for a part that the caller cannot load from.
 *
 * Title: MPI_Win_shared_query
 * Parameters: window_kind:allocate,create
 */
#include "epoch.h"

static void test(void) {
    if (MPI_VERSION * 10 + MPI_SUBVERSION < 41) {
        SKIP("the library is older than MPI 4.1");
        return;
    }
    Window w = new_window(64);
    set_window(&w, LOCK_ALL, 1 + w.rank);
    MPI_Aint bytes;
    int unit;
    T *start;
    TRY(MPI_Win_shared_query(w.win, w.right, &bytes, &unit, &start));
    if (bytes > 0 && is_unified(&w)) {
        EXPECT(bytes, 64 * sizeof(T), "the size of the next rank's part");
        EXPECT(start[63], 1 + w.right, "a load from the next rank's part");
    }
    free_window(&w);
}
