/* One region stays attached, while many others are each attached, used and detached. The window never
 * has more than two regions, so the library cannot run out of room.
 *
 * Title: Attaching and detaching one region after another
 * Variant descending: at descending addresses
 * Variant same_address: at one address
 * Variant same_page: with regions that share pages
 */
#include "regions.h"

enum { REGIONS = 200 };

static void test(void) {
    long spacing = is("variant:same_page") ? REGION_LENGTH : 2048;
    Window w = new_empty_dynamic_window();
    T *memory = allocate((REGIONS + 1) * spacing * sizeof(T));
    T *lasting = is("variant:descending") ? memory + REGIONS * spacing : memory;
    TRY(MPI_Win_attach(w.win, lasting, REGION_LENGTH * sizeof(T)));
    for (int number = 1; number <= repetitions(REGIONS); number++) {
        long index = is("variant:descending") ? REGIONS - number : number;
        T *region = memory + (is("variant:same_address") ? 1 : index) * spacing;
        TRY(MPI_Win_attach(w.win, region, REGION_LENGTH * sizeof(T)));
        use_region(&w, region, number);
        TRY(MPI_Barrier(w.comm));
        TRY(MPI_Win_detach(w.win, region));
    }
    use_region(&w, lasting, REGIONS + 1);
    TRY(MPI_Barrier(w.comm));
    TRY(MPI_Win_detach(w.win, lasting));
    free_window(&w);
    free(memory);
}
