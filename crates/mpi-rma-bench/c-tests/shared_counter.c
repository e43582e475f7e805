/* The ranks draw task numbers from a counter, with the method that MPI 2 allowed. Each rank counts its
 * own draws in one element. Under an exclusive lock, it adds to that element and reads all the others.
 * Every number must be drawn exactly once.
 *
 * Title: A shared counter under an exclusive lock
 * Parameters: window_kind
 * Builds on: test:single/op:acc,get/reduce:sum/count:1/target:other,self/sync:exclusive test:exclusion/sync:exclusive
 * Properties: racy
 */
#include "epoch.h"

enum { ROUNDS = 100 };

static int draw(const Window *w, int own_draws) {
    T one = 1;
    T draws[MAX_RANKS] = {0};
    lock(w, EXCLUSIVE, 0);
    for (int rank = 0; rank < w->size; rank++) {
        MPI_Aint where = displacement(w, 0, rank);
        if (rank == w->rank) {
            TRY(MPI_Accumulate(&one, 1, MPI_INT, 0, where, 1, MPI_INT, MPI_SUM, w->win));
        } else {
            TRY(MPI_Get(&draws[rank], 1, MPI_INT, 0, where, 1, MPI_INT, w->win));
        }
    }
    unlock(w, EXCLUSIVE, 0);
    int number = own_draws;
    for (int rank = 0; rank < w->size; rank++) number += draws[rank];
    return number;
}

static void test(void) {
    int rounds = repetitions(ROUNDS);
    int times_drawn[ROUNDS * MAX_RANKS] = {0};
    Window w = new_window(MAX_RANKS);
    int total = rounds * w.size;
    set_window(&w, EXCLUSIVE, 0);
    for (int round = 0; round < rounds; round++) {
        int number = draw(&w, round);
        if (number >= 0 && number < total) times_drawn[number]++;
        progress();
    }
    TRY(MPI_Allreduce(MPI_IN_PLACE, times_drawn, total, MPI_INT, MPI_SUM, w.comm));
    for (int number = 0; number < total; number++) EXPECT(times_drawn[number], 1, "how often the number %d was drawn", number);
    free_window(&w);
}
