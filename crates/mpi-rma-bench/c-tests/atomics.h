/* These functions each make one atomic operation and complete it. The caller holds MPI_Win_lock_all.
 *
 * Builds on: test:single/op:fop,cas,put,get/reduce:no_op,replace,sum/count:1/target:other,self/sync:lock_all,flush/promise:local,remote
 * Builds on: test:contention/op:fop,cas/reduce:replace,sum/sync:lock_all,flush test:poll_own_window/variant:plain,full_flush
 */
#include "epoch.h"

static inline T fetch_and_op(const Window *w, int target, MPI_Aint where, MPI_Op op, T operand) {
    T old = 0;
    TRY(MPI_Fetch_and_op(&operand, &old, MPI_INT, target, where, op, w->win));
    TRY(MPI_Win_flush(target, w->win));
    return old;
}

static inline T compare_and_swap(const Window *w, int target, MPI_Aint where, T expected, T desired) {
    T old = 0;
    TRY(MPI_Compare_and_swap(&desired, &expected, &old, MPI_INT, target, where, w->win));
    TRY(MPI_Win_flush(target, w->win));
    return old;
}

static inline T load(const Window *w, int target, long position) {
    return fetch_and_op(w, target, displacement(w, target, position), MPI_NO_OP, 0);
}

static inline T swap(const Window *w, int target, long position, T value) {
    return fetch_and_op(w, target, displacement(w, target, position), MPI_REPLACE, value);
}
