/* A dynamic window has two regions. Each rank puts to one of them and gets from it, many times.
 *
 * Title: Puts and gets on a dynamic window with two attached regions
 * Properties: racy
 */
#include "regions.h"

enum { LENGTH = 8192, BLOCKS = 64 };

/* A library that looks up the wrong region reads whatever lies near its own allocations, and zeros
 * there can hide the bug. So the program fills more and more of the heap between its first puts. */
static void *volatile blocks[BLOCKS];

static void fill_more_of_heap(int index) {
    if (index >= BLOCKS || blocks[index]) return;
    size_t bytes = 4096 * (1 + index % 16);
    blocks[index] = malloc(bytes);
    if (blocks[index]) memset(blocks[index], 0x5a + index, bytes);
}

static void test(void) {
    Window w = new_empty_dynamic_window();
    T *memory = allocate(2 * LENGTH * sizeof(T));
    T *regions[] = {memory, memory + LENGTH};
    for (int i = 0; i < 2; i++) TRY(MPI_Win_attach(w.win, regions[i], LENGTH * sizeof(T)));
    for (int i = 0; i < 2; i++) {
        MPI_Aint address = address_on_right(&w, regions[i]);
        TRY(MPI_Win_lock_all(0, w.win));
        for (T value = 1; value <= repetitions(2000); value++) {
            T fetched = 0;
            fill_more_of_heap(value - 1);
            TRY(MPI_Put(&value, 1, MPI_INT, w.right, address, 1, MPI_INT, w.win));
            TRY(MPI_Win_flush(w.right, w.win));
            TRY(MPI_Get(&fetched, 1, MPI_INT, w.right, address, 1, MPI_INT, w.win));
            TRY(MPI_Win_flush(w.right, w.win));
            EXPECT(fetched, value, "the value read back from region %d", i + 1);
            progress();
        }
        TRY(MPI_Win_unlock_all(w.win));
        TRY(MPI_Barrier(w.comm));
    }
    for (int i = 0; i < 2; i++) TRY(MPI_Win_detach(w.win, regions[i]));
    free_window(&w);
    free(memory);
    for (int i = 0; i < BLOCKS; i++) {
        free(blocks[i]);
        blocks[i] = NULL;
    }
}
