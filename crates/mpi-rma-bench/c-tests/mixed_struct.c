/* A put or a get moves C structures whose fields have different types, and which contain padding.
 *
 * Title: of structures with fields of different types
 * Parameters: op:put,get,rput,rget sync:lock_all,fence window_kind
 * Builds on: test:communicators test:single/origin_type:struct/target_type:struct
 */
#include "operation.h"
#include <stddef.h>

enum { COUNT = 8 };

typedef struct {
    char letter;
    double number;
    short pair[2];
    int untouched;
} Record;

static MPI_Datatype record_type(void) {
    int lengths[] = {1, 1, 2};
    MPI_Aint offsets[] = {offsetof(Record, letter), offsetof(Record, number), offsetof(Record, pair)};
    MPI_Datatype fields[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT};
    MPI_Datatype unpadded, type;
    TRY(MPI_Type_create_struct(3, lengths, offsets, fields, &unpadded));
    TRY(MPI_Type_create_resized(unpadded, 0, sizeof(Record), &type));
    TRY(MPI_Type_free(&unpadded));
    TRY(MPI_Type_commit(&type));
    return type;
}

static void fill(Record *records, int seed) {
    for (int i = 0; i < COUNT; i++) records[i] = (Record){seed + i, seed + 2 * i, {seed + 3 * i, seed + 4 * i}, seed};
}

static void verify(const Record *records, int source_seed, int own_seed) {
    for (int i = 0; i < COUNT; i++) {
        EXPECT(records[i].letter, source_seed + i, "the char of structure %d", i);
        EXPECT(records[i].number, source_seed + 2 * i, "the double of structure %d", i);
        EXPECT(records[i].pair[1], source_seed + 4 * i, "the last short of structure %d", i);
        EXPECT(records[i].untouched, own_seed, "the field of structure %d that is not in the type", i);
    }
}

static void test(void) {
    enum sync sync = chosen_sync();
    Window w = new_window(COUNT * sizeof(Record) / sizeof(T));
    Record local[COUNT];
    fill(local, 50 + w.rank);
    begin_local_access(&w, sync);
    fill((Record *)w.memory, 1 + w.rank);
    end_local_access(&w, sync);
    TRY(MPI_Barrier(w.comm));

    MPI_Datatype type = record_type();
    Operation operation = contiguous(chosen_op(), NULL, NULL, COUNT, w.right, displacement(&w, w.right, 0));
    operation.origin = (Buffer){local, COUNT, type};
    operation.result = operation.origin;
    operation.target_type = type;
    begin_epoch(&w, sync);
    issue_and_wait(&operation, w.win);
    end_epoch(&w, sync);

    begin_local_access(&w, sync);
    if (fetches(operation.op)) {
        verify(local, 1 + w.right, 50 + w.rank);
    } else {
        verify((Record *)w.memory, 50 + w.left, 1 + w.rank);
    }
    end_local_access(&w, sync);
    TRY(MPI_Type_free(&type));
    free_window(&w);
}
