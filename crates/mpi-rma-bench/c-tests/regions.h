/* These functions attach regions of memory to a dynamic window, and access them.
 *
 * Builds on: test:window/window_kind:dynamic test:single/window_kind:dynamic/op:put,get/sync:lock_all,flush
 */
#include "epoch.h"

enum { REGION_LENGTH = 16 };

static inline Window new_empty_dynamic_window(void) {
    Window w = plan_window(DYNAMIC, 0);
    create_window(&w);
    return w;
}

/* Whether the library has run out of room for regions. The standard allows that. */
static inline int is_out_of_room(int code) {
    int error_class;
    MPI_Error_class(code, &error_class);
    return error_class == MPI_ERR_RMA_ATTACH || error_class == MPI_ERR_NO_MEM;
}

/* Returns the address that the rank on the right has for its own `region`. All ranks call this together. */
static inline MPI_Aint address_on_right(const Window *w, T *region) {
    MPI_Aint own, right;
    TRY(MPI_Get_address(region, &own));
    TRY(MPI_Sendrecv(&own, 1, MPI_AINT, w->left, 0, &right, 1, MPI_AINT, w->right, 0, w->comm, MPI_STATUS_IGNORE));
    return right;
}

/* Each rank puts a value into the region of the rank on its right, and gets it back. `number` is positive. */
static inline void use_region(const Window *w, T *region, int number) {
    MPI_Aint address = address_on_right(w, region);
    T value = 100 * number + w->rank;
    T fetched = 0;
    TRY(MPI_Win_lock_all(0, w->win));
    TRY(MPI_Put(&value, 1, MPI_INT, w->right, address, 1, MPI_INT, w->win));
    TRY(MPI_Win_flush(w->right, w->win));
    TRY(MPI_Get(&fetched, 1, MPI_INT, w->right, address, 1, MPI_INT, w->win));
    TRY(MPI_Win_flush(w->right, w->win));
    EXPECT(fetched, value, "the value read back from region %d", number);
    TRY(MPI_Barrier(w->comm));
    TRY(MPI_Win_sync(w->win));
    EXPECT(region[0], 100 * number + w->left, "the first element of region %d", number);
    TRY(MPI_Win_unlock_all(w->win));
    progress();
}
