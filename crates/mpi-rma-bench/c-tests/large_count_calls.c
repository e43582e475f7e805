/* The window is created, and the operation is issued, with MPI 4's calls whose names end in _c.
 *
 * Title: through the large-count (_c) calls
 * Parameters: op:put,get,acc,gacc,rput,rget,racc,rgacc window_kind
 * Builds on: test:communicators
 */
#include "exchange.h"

#if MPI_VERSION >= 4

enum { LENGTH = 64, BYTES = LENGTH * sizeof(T) };

static Window new_window_c(void) {
    /* A dynamic window has no large-count call. */
    if (chosen_kind() == DYNAMIC) return new_window(LENGTH);
    Window w = plan_window(chosen_kind(), LENGTH);
    w.owns_memory = w.kind == CREATED;
    if (w.owns_memory) w.memory = allocate(BYTES);
    if (w.kind == ALLOCATED) TRY(MPI_Win_allocate_c(BYTES, w.unit, w.info, w.comm, &w.memory, &w.win));
    if (w.kind == CREATED) TRY(MPI_Win_create_c(w.memory, BYTES, w.unit, w.info, w.comm, &w.win));
    if (w.kind == SHARED) TRY(MPI_Win_allocate_shared_c(BYTES, w.unit, w.info, w.comm, &w.memory, &w.win));
    TRY(MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN));
    for (int rank = 0; rank < w.size; rank++) w.parts[rank] = (Part){.length = LENGTH, .unit = w.unit};
    return w;
}

static void issue_c(Operation *o, MPI_Win win) {
    if (o->op == PUT) TRY(MPI_Put_c(ORIGIN, TARGET, win));
    if (o->op == GET) TRY(MPI_Get_c(RESULT, TARGET, win));
    if (o->op == ACC) TRY(MPI_Accumulate_c(ORIGIN, TARGET, MPI_SUM, win));
    if (o->op == GACC) TRY(MPI_Get_accumulate_c(ORIGIN, RESULT, TARGET, MPI_SUM, win));
    if (o->op == RPUT) TRY(MPI_Rput_c(ORIGIN, TARGET, win, &o->request));
    if (o->op == RGET) TRY(MPI_Rget_c(RESULT, TARGET, win, &o->request));
    if (o->op == RACC) TRY(MPI_Raccumulate_c(ORIGIN, TARGET, MPI_SUM, win, &o->request));
    if (o->op == RGACC) TRY(MPI_Rget_accumulate_c(ORIGIN, RESULT, TARGET, MPI_SUM, win, &o->request));
    TRY(MPI_Wait(&o->request, MPI_STATUS_IGNORE));
}

static void test(void) {
    Window w = new_window_c();
    Exchange e = prepare_exchange(&w, LOCK_ALL, 7, GUARD);
    begin_epoch(&w, LOCK_ALL);
    issue_c(&e.operation, w.win);
    end_epoch(&w, LOCK_ALL);
    verify_exchange(&e);
    free_window(&w);
}

#else

static void test(void) {
    SKIP("the library is older than MPI 4");
}

#endif
