/* In an exchange, each rank applies one operation to the rank on its right, and checks both its result
 * buffer and its own part of the window. The operation ends `margin` elements before the end of the
 * target's part. A rank whose part is empty is not accessed. */
#include "operation.h"

/* This many elements around the operation must not change. */
enum { GUARD = 16 };

typedef struct {
    const Window *w;
    enum sync sync;
    int count, margin, round;
    /* Says in a message which step of the test went wrong. */
    char step[128];
    Operation operation;
} Exchange;

static inline long start_in(const Exchange *e, int rank) {
    return e->w->parts[rank].length - e->margin - e->count;
}

static inline long first_checked(const Exchange *e) {
    long start = start_in(e, e->w->rank);
    return start > GUARD ? start - GUARD : 0;
}

/* An operand differs from every value of `pattern`, and the sum of the two fits in a byte. */
static inline T operand(int rank, long position, int round) {
    return 100 + pattern(rank, 3 * position, round);
}

/* Fills the buffers. All ranks call this together. */
static inline Exchange prepare_exchange(const Window *w, enum sync sync, int count, int margin) {
    static int round;
    enum op op = chosen_op();
    if (op == FOP || op == CAS) {
        margin += count - 1;
        count = 1;
    }
    Exchange e = {.w = w, .sync = sync, .count = count, .margin = margin, .round = round++};
    begin_local_access(w, sync);
    for (long i = first_checked(&e); i < w->length; i++) w->memory[i] = pattern(w->rank, i, e.round);
    end_local_access(w, sync);

    T *origin = allocate(count * sizeof(T));
    T *result = allocate((count + GUARD) * sizeof(T));
    for (long i = 0; i < count; i++) origin[i] = operand(w->rank, i, e.round);
    long start = start_in(&e, w->right);
    e.operation = contiguous(op, origin, result, count, w->right, displacement(w, w->right, start));
    e.operation.compare = pattern(w->right, start, e.round);
    TRY(MPI_Barrier(w->comm));
    return e;
}

static inline int has_target(const Exchange *e) {
    return e->w->parts[e->w->right].length > 0;
}

static inline void issue_exchange(Exchange *e) {
    if (has_target(e)) issue_and_wait(&e->operation, e->w->win);
}

/* Checks and frees the buffers, after the epoch has ended. */
static inline void verify_exchange(Exchange *e) {
    const Window *w = e->w;
    enum op op = e->operation.op;
    T *result = e->operation.result.address;
    long fetched = fetches(op) && has_target(e) ? e->count : 0;
    long remote_start = start_in(e, w->right);
    for (long i = 0; i < e->count + GUARD; i++)
        EXPECT(result[i], i < fetched ? pattern(w->right, remote_start + i, e->round) : 0, "%sresult[%ld]", e->step, i);

    long start = start_in(e, w->rank);
    begin_local_access(w, e->sync);
    for (long i = first_checked(e); i < w->length; i++) {
        T expected = pattern(w->rank, i, e->round);
        if (i >= start && i < start + e->count) expected = updated(op, expected, operand(w->left, i - start, e->round));
        EXPECT(w->memory[i], expected, "%swindow[%ld]", e->step, i);
    }
    end_local_access(w, e->sync);
    free(e->operation.origin.address);
    free(result);
}

static inline void finish_exchange(Exchange *e) {
    begin_epoch(e->w, e->sync);
    issue_exchange(e);
    end_epoch(e->w, e->sync);
    verify_exchange(e);
}

/* Runs a whole exchange of a few elements. */
static inline void exchange(const Window *w, enum sync sync) {
    Exchange e = prepare_exchange(w, sync, 7, GUARD);
    finish_exchange(&e);
}
