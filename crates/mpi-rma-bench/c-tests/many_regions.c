/* Many regions are attached at once. They are then detached in another order, and each is used just
 * before that.
 *
 * Title: A dynamic window with many attached regions
 * Variant descending: at descending addresses
 * Variant shuffled: at shuffled addresses
 * Variant same_page: with regions that share pages
 * Builds on: test:two_regions test:attach_and_detach/variant:plain,descending
 */
#include "regions.h"

/* This is prime, so multiplying the indices by a smaller number permutes them. */
enum { REGIONS = 131 };

static T *region_at(T *memory, int index) {
    long spacing = is("variant:same_page") ? REGION_LENGTH : 2048;
    if (is("variant:descending")) index = REGIONS - 1 - index;
    if (is("variant:shuffled")) index = index * 50 % REGIONS;
    return memory + index * spacing;
}

/* Returns the number of regions that all ranks could attach. */
static int attach_regions(const Window *w, T *memory, int count) {
    for (int i = 0; i < count; i++) {
        int code = MPI_Win_attach(w->win, region_at(memory, i), REGION_LENGTH * sizeof(T));
        if (!is_out_of_room(code)) require_success(code, "MPI_Win_attach");
        if (on_any_rank(code != MPI_SUCCESS, w->comm)) return i;
        progress();
    }
    return count;
}

/* After an error the state of a window is undefined, so it is replaced by one that has fewer regions. */
static Window new_window_with_regions(T *memory, int *count) {
    for (;;) {
        Window w = new_empty_dynamic_window();
        int attached = attach_regions(&w, memory, *count);
        if (attached == *count) return w;
        LIMIT("MPI_Win_attach has room for only %d regions", attached);
        free_window(&w);
        *count = attached;
    }
}

static void test(void) {
    T *memory = allocate(REGIONS * 2048 * sizeof(T));
    int count = repetitions(REGIONS);
    Window w = new_window_with_regions(memory, &count);
    for (int step = 0; step < REGIONS; step++) {
        int index = (7 + step * 37) % REGIONS;
        if (index >= count) continue;
        use_region(&w, region_at(memory, index), index + 1);
        TRY(MPI_Barrier(w.comm));
        TRY(MPI_Win_detach(w.win, region_at(memory, index)));
    }
    free_window(&w);
    free(memory);
}
