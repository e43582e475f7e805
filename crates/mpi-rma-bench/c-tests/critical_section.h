/* This function tests a lock that is built from atomic operations. Every rank adds to a counter with a
 * get and a put while it holds the lock, so a lock that admits two ranks loses an update. The window is
 * all zeros at first. */
#include "atomics.h"

enum { COUNTER = 15 };

static void acquire(const Window *w);
static void release(const Window *w);

static inline void count_under_lock(void) {
    int rounds = repetitions(100);
    Window w = new_window(16);
    set_window(&w, LOCK_ALL, 0);
    MPI_Aint counter = displacement(&w, 0, COUNTER);
    TRY(MPI_Win_lock_all(0, w.win));
    for (int round = 0; round < rounds; round++) {
        T count;
        acquire(&w);
        TRY(MPI_Get(&count, 1, MPI_INT, 0, counter, 1, MPI_INT, w.win));
        TRY(MPI_Win_flush(0, w.win));
        count++;
        TRY(MPI_Put(&count, 1, MPI_INT, 0, counter, 1, MPI_INT, w.win));
        TRY(MPI_Win_flush(0, w.win));
        release(&w);
        progress();
    }
    TRY(MPI_Barrier(w.comm));
    EXPECT(load(&w, 0, COUNTER), rounds * w.size, "the counter that the lock protects");
    TRY(MPI_Win_unlock_all(w.win));
    free_window(&w);
}
