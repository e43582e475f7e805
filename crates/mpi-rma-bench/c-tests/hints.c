/* The window has an info hint that is true of the program. A hint never changes the result.
 *
 * Title: on a window with an info argument
 * Parameters: op:put,get,acc,gacc,fop,cas window_kind
 * Variant no_locks: with the hint no_locks
 * Variant no_ordering: with the hint accumulate_ordering
 * Variant same_op: with the hint accumulate_ops
 * Variant same_size: with the hints same_size and same_disp_unit
 * Variant unknown_hint: with a hint that the library does not know
 * Variant set_info: with hints from MPI_Win_set_info
 * Builds on: test:communicators/sync:fence,lock_all test:single/reduce:sum/sync:fence
 */
#include "exchange.h"

static void test(void) {
    MPI_Info info;
    TRY(MPI_Info_create(&info));
    if (is("variant:no_locks")) TRY(MPI_Info_set(info, "no_locks", "true"));
    if (is("variant:no_ordering") || is("variant:set_info")) TRY(MPI_Info_set(info, "accumulate_ordering", "none"));
    if (is("variant:same_op")) TRY(MPI_Info_set(info, "accumulate_ops", "same_op"));
    if (is("variant:same_size")) TRY(MPI_Info_set(info, "same_size", "true"));
    if (is("variant:same_size")) TRY(MPI_Info_set(info, "same_disp_unit", "true"));
    if (is("variant:unknown_hint")) TRY(MPI_Info_set(info, "an_unknown_hint", "42"));

    Window w = plan_window(chosen_kind(), 64);
    if (!is("variant:set_info")) w.info = info;
    create_window(&w);
    if (is("variant:set_info")) TRY(MPI_Win_set_info(w.win, info));
    TRY(MPI_Info_free(&info));

    MPI_Info used;
    TRY(MPI_Win_get_info(w.win, &used));
    TRY(MPI_Info_free(&used));
    exchange(&w, FENCE);
    if (!is("variant:no_locks")) exchange(&w, LOCK_ALL);
    free_window(&w);
}
