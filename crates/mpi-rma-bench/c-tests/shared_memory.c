/* The ranks of a host find each other's parts of a shared window, and access them with loads and stores.
 *
 * Title: Loads and stores in a shared window
 * Parameters: communicator
 * Variant noncontiguous: with the hint alloc_shared_noncontig
 * Variant first_empty: where the first part is empty
 * Variant all_empty: where all parts are empty
 * Builds on: test:window/window_kind:shared test:single/window_kind:shared
 */
#include "window.h"

static T *query(const Window *w, int rank, MPI_Aint *bytes) {
    T *start;
    int unit;
    TRY(MPI_Win_shared_query(w->win, rank, bytes, &unit, &start));
    if (*bytes > 0) EXPECT(unit, sizeof(T), "the displacement unit from MPI_Win_shared_query");
    return start;
}

static void check_layout(const Window *w) {
    MPI_Aint bytes;
    T *first_start = NULL;
    MPI_Aint first_bytes = 0;
    T *previous_end = NULL;
    for (int rank = 0; rank < w->size; rank++) {
        T *start = query(w, rank, &bytes);
        MPI_Aint requested = w->parts[rank].length * sizeof(T);
        /* Parts that need not be contiguous may be padded. */
        if (bytes < requested || !is("variant:noncontiguous")) EXPECT(bytes, requested, "the size of rank %d's part", rank);
        if (bytes == 0) continue;
        if (rank == w->rank) EXPECT(start - w->memory, 0, "the distance between the queried and the allocated address");
        if (previous_end && !is("variant:noncontiguous"))
            EXPECT(start - previous_end, 0, "the gap before rank %d's part", rank);
        previous_end = start + w->parts[rank].length;
        if (!first_start) {
            first_start = start;
            first_bytes = bytes;
        }
    }
    T *start = query(w, MPI_PROC_NULL, &bytes);
    EXPECT(bytes, first_bytes, "for MPI_PROC_NULL, the size of the first part that is not empty");
    if (first_start) EXPECT(start - first_start, 0, "for MPI_PROC_NULL, the distance from the first part that is not empty");
}

static void synchronise(const Window *w) {
    TRY(MPI_Win_sync(w->win));
    TRY(MPI_Barrier(w->comm));
    TRY(MPI_Win_sync(w->win));
}

static void check_loads_and_stores(const Window *w) {
    MPI_Aint bytes;
    T *right = query(w, w->right, &bytes);
    long length = w->parts[w->right].length;
    TRY(MPI_Win_lock_all(MPI_MODE_NOCHECK, w->win));
    for (long i = 0; i < length; i++) right[i] = pattern(w->rank, i, 0);
    synchronise(w);
    for (long i = 0; i < w->length; i++) EXPECT(w->memory[i], pattern(w->left, i, 0), "after a store, window[%ld]", i);
    synchronise(w);

    T value = -1 - w->rank;
    if (length > 0) TRY(MPI_Put(&value, 1, MPI_INT, w->right, 1, 1, MPI_INT, w->win));
    TRY(MPI_Win_flush(w->right, w->win));
    TRY(MPI_Win_sync(w->win));
    if (length > 0) EXPECT(right[1], value, "a load after the origin's own put and flush");
    TRY(MPI_Win_unlock_all(w->win));
}

static void test(void) {
    Window w = plan_window(SHARED, 0);
    w.length = 16 * (1 + 70 * w.rank);
    if (is("variant:all_empty") || (is("variant:first_empty") && w.rank == 0)) w.length = 0;
    if (is("variant:noncontiguous")) {
        TRY(MPI_Info_create(&w.info));
        TRY(MPI_Info_set(w.info, "alloc_shared_noncontig", "true"));
    }
    create_window(&w);
    if (w.info != MPI_INFO_NULL) TRY(MPI_Info_free(&w.info));
    check_layout(&w);
    /* The standard defines loads and stores by other ranks only for the unified memory model. */
    if (!on_any_rank(!is_unified(&w), w.comm)) check_loads_and_stores(&w);
    free_window(&w);
}
