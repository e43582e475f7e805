/* An operation has a count of 1 or 3 of a derived type, in each of its buffers in turn and then in all.
 * The test works out the positions of the type's elements by itself.
 *
 * Title: with several instances of a derived type
 * Parameters: op:put,get,acc,gacc,rput,rget,racc,rgacc sync:lock_all,fence window_kind
 * Variant vector: from MPI_Type_vector
 * Variant hvector: from MPI_Type_create_hvector
 * Variant indexed: from MPI_Type_indexed
 * Variant hindexed: from MPI_Type_create_hindexed
 * Variant indexed_block: from MPI_Type_create_indexed_block
 * Variant hindexed_block: from MPI_Type_create_hindexed_block
 * Variant struct: from MPI_Type_create_struct
 * Variant subarray: from MPI_Type_create_subarray
 * Variant darray: from MPI_Type_create_darray
 * Variant resized: from MPI_Type_create_resized
 * Variant dup: from MPI_Type_dup
 * Variant nested: nested six deep
 * Builds on: test:communicators
 * Builds on: test:single/reduce:sum/origin_type:wrapped,vector,indexed,subarray,struct,resized
 * Builds on: test:single/reduce:sum/target_type:wrapped,vector,indexed,subarray,struct,resized
 * Builds on: test:single/reduce:sum/result_type:wrapped,vector,indexed,subarray,struct,resized
 */
#include "operation.h"

enum constructor { CONTIGUOUS, VECTOR, HVECTOR, INDEXED, HINDEXED, INDEXED_BLOCK, HINDEXED_BLOCK, STRUCT, SUBARRAY,
                   DARRAY, RESIZED, DUP, NESTED };

enum { MAX_ELEMENTS = 256, LENGTH = 1 << 15, START = 16 };

/* A datatype, with the positions of its ints and its extent in ints. */
typedef struct {
    MPI_Datatype handle;
    int count;
    long positions[MAX_ELEMENTS];
    long extent;
} Layout;

/* Where a constructor places copies of the inner type, and the resulting extent. The unit is the inner extent. */
static const struct { int count, places[4], extent; } copies[] = {
    [CONTIGUOUS] = {2, {0, 1}, 2},       [VECTOR] = {4, {0, 1, 3, 4}, 5},  [HVECTOR] = {2, {0, 2}, 3},
    [INDEXED] = {3, {3, 0, 1}, 4},       [HINDEXED] = {3, {3, 0, 1}, 4},   [INDEXED_BLOCK] = {2, {3, 0}, 4},
    [HINDEXED_BLOCK] = {2, {3, 0}, 4},   [STRUCT] = {3, {3, 0, 1}, 4},     [SUBARRAY] = {2, {7, 11}, 12},
    [DARRAY] = {2, {1, 3}, 4},           [RESIZED] = {1, {0}, 3},          [DUP] = {1, {0}, 1},
};

static MPI_Datatype construct(enum constructor constructor, MPI_Datatype inner, MPI_Aint extent) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    int lengths[] = {1, 2};
    int starts[] = {3, 0};
    MPI_Aint offsets[] = {3 * extent, 0};
    MPI_Datatype fields[] = {inner, inner};
    int sizes[] = {2, 2, 3}, subsizes[] = {1, 1, 2}, corner[] = {1, 1, 1};
    int global_size = 4, distribution = MPI_DISTRIBUTE_CYCLIC, block = 1, processes = 2;
    switch (constructor) {
    case CONTIGUOUS: TRY(MPI_Type_contiguous(2, inner, &type)); break;
    case VECTOR: TRY(MPI_Type_vector(2, 2, 3, inner, &type)); break;
    case HVECTOR: TRY(MPI_Type_create_hvector(2, 1, 2 * extent, inner, &type)); break;
    case INDEXED: TRY(MPI_Type_indexed(2, lengths, starts, inner, &type)); break;
    case HINDEXED: TRY(MPI_Type_create_hindexed(2, lengths, offsets, inner, &type)); break;
    case INDEXED_BLOCK: TRY(MPI_Type_create_indexed_block(2, 1, starts, inner, &type)); break;
    case HINDEXED_BLOCK: TRY(MPI_Type_create_hindexed_block(2, 1, offsets, inner, &type)); break;
    case STRUCT: TRY(MPI_Type_create_struct(2, lengths, offsets, fields, &type)); break;
    case SUBARRAY: TRY(MPI_Type_create_subarray(3, sizes, subsizes, corner, MPI_ORDER_FORTRAN, inner, &type)); break;
    case DARRAY:
        TRY(MPI_Type_create_darray(2, 1, 1, &global_size, &distribution, &block, &processes, MPI_ORDER_C, inner, &type));
        break;
    case RESIZED: TRY(MPI_Type_create_resized(inner, -extent, 3 * extent, &type)); break;
    case DUP: TRY(MPI_Type_dup(inner, &type)); break;
    case NESTED: abort();
    }
    return type;
}

/* Replaces a layout by a type that is built from it. The inner type is freed, as the standard allows. */
static void wrap(Layout *layout, enum constructor constructor) {
    Layout inner = *layout;
    layout->handle = construct(constructor, inner.handle, inner.extent * sizeof(T));
    layout->extent = copies[constructor].extent * inner.extent;
    layout->count = 0;
    for (int copy = 0; copy < copies[constructor].count; copy++)
        for (int i = 0; i < inner.count; i++)
            layout->positions[layout->count++] = copies[constructor].places[copy] * inner.extent + inner.positions[i];
    if (inner.handle != MPI_INT) TRY(MPI_Type_free(&inner.handle));
}

static Layout chosen_layout(void) {
    static const char *const variants[] = {
        "variant:plain",         "variant:vector",         "variant:hvector", "variant:indexed",  "variant:hindexed",
        "variant:indexed_block", "variant:hindexed_block", "variant:struct",  "variant:subarray", "variant:darray",
        "variant:resized",       "variant:dup",            "variant:nested",  NULL};
    static const enum constructor nesting[] = {HVECTOR, STRUCT, DUP, INDEXED_BLOCK, CONTIGUOUS, VECTOR};
    Layout layout = {.handle = MPI_INT, .count = 1, .extent = 1};
    enum constructor constructor = choice(variants, CONTIGUOUS);
    if (constructor == NESTED) {
        for (int depth = 0; depth < 6; depth++) wrap(&layout, nesting[depth]);
    } else {
        wrap(&layout, constructor);
    }
    TRY(MPI_Type_commit(&layout.handle));
    return layout;
}

static long position(const Layout *layout, long element) {
    return START + element / layout->count * layout->extent + layout->positions[element % layout->count];
}

static Buffer buffer(T *array, const Layout *layout, int elements) {
    return (Buffer){array + START, elements / layout->count, layout->handle};
}

static void run_operation(const Window *w, const Layout *origin, const Layout *result, const Layout *target, int elements,
                          const char *step) {
    static T origins[LENGTH], results[LENGTH], expected_results[LENGTH], expected_window[LENGTH];
    enum op op = chosen_op();
    enum sync sync = chosen_sync();
    /* A get has only one local buffer. */
    if (op == GET || op == RGET) result = origin;
    long length = w->length;
    begin_local_access(w, sync);
    for (long i = 0; i < length; i++) {
        w->memory[i] = expected_window[i] = pattern(w->rank, i, 0);
        origins[i] = 1000 * (w->rank + 1) + i;
        results[i] = expected_results[i] = -1;
    }
    end_local_access(w, sync);
    TRY(MPI_Barrier(w->comm));
    for (long i = 0; i < elements; i++) {
        long there = position(target, i);
        expected_window[there] = updated(op, expected_window[there], 1000 * (w->left + 1) + position(origin, i));
        if (fetches(op)) expected_results[position(result, i)] = pattern(w->right, there, 0);
    }

    Operation operation = contiguous(op, NULL, NULL, elements / target->count, w->right, displacement(w, w->right, START));
    operation.origin = buffer(origins, origin, elements);
    operation.result = buffer(results, result, elements);
    operation.target_type = target->handle;
    begin_epoch(w, sync);
    issue_and_wait(&operation, w->win);
    end_epoch(w, sync);

    begin_local_access(w, sync);
    for (long i = 0; i < length; i++) {
        EXPECT(w->memory[i], expected_window[i], "with %s, window[%ld]", step, i);
        EXPECT(results[i], expected_results[i], "with %s, result[%ld]", step, i);
    }
    end_local_access(w, sync);
}

static void test(void) {
    Layout ints = {.handle = MPI_INT, .count = 1, .extent = 1};
    Layout derived = chosen_layout();
    Window w = new_window((3 * derived.extent + 2 * START) / 16 * 16 + 16);
    for (int count = 1; count <= 3; count += 2) {
        int elements = count * derived.count;
        run_operation(&w, &derived, &ints, &ints, elements, "the derived type at the origin");
        run_operation(&w, &ints, &derived, &ints, elements, "the derived type for the result");
        run_operation(&w, &ints, &ints, &derived, elements, "the derived type at the target");
        run_operation(&w, &derived, &derived, &derived, elements, "the derived type for all buffers");
    }
    TRY(MPI_Type_free(&derived.handle));
    free_window(&w);
}
