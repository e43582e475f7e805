/* The local buffers are given as MPI_BOTTOM, with datatypes that hold their absolute addresses.
 *
 * Title: with MPI_BOTTOM as the local buffer
 * Parameters: op:put,get,acc,gacc,rput,rget window_kind
 * Builds on: test:communicators test:derived_types/variant:hindexed
 * Builds on: test:single/reduce:sum/origin_type:gapless,indexed test:single/reduce:sum/result_type:gapless,indexed
 */
#include "exchange.h"

static Buffer from_bottom(Buffer buffer) {
    MPI_Aint address;
    MPI_Datatype type;
    TRY(MPI_Get_address(buffer.address, &address));
    TRY(MPI_Type_create_hindexed(1, &buffer.count, &address, buffer.type, &type));
    TRY(MPI_Type_commit(&type));
    return (Buffer){MPI_BOTTOM, 1, type};
}

static void test(void) {
    Window w = new_window(64);
    Exchange e = prepare_exchange(&w, LOCK_ALL, 7, GUARD);
    Operation operation = e.operation;
    operation.origin = from_bottom(operation.origin);
    operation.result = from_bottom(operation.result);
    begin_epoch(&w, LOCK_ALL);
    issue_and_wait(&operation, w.win);
    end_epoch(&w, LOCK_ALL);
    verify_exchange(&e);
    TRY(MPI_Type_free(&operation.origin.type));
    TRY(MPI_Type_free(&operation.result.type));
    free_window(&w);
}
