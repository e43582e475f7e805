/* An operation moves no elements, so its buffers may be null.
 *
 * Title: of no elements, with null buffers
 * Parameters: op:put,get,acc,gacc,rput,rget,racc,rgacc sync:lock_all,fence,pscw,lock,flush window_kind
 * Variant derived_type: with a derived type
 * Variant empty_type: with a count of 1 and a type of size 0
 * Variant all_empty: where all parts are empty
 * Builds on: test:single/reduce:sum/count:0 test:window_sizes/variant:all_empty
 */
#include "no_data.h"

static void test(void) {
    if (is("variant:all_empty") && chosen_kind() == DYNAMIC) {
        SKIP("an operation on a dynamic window needs an attached address");
        return;
    }
    Window w = new_window(is("variant:all_empty") ? 0 : 64);
    MPI_Datatype type = MPI_INT;
    if (is("variant:derived_type")) TRY(MPI_Type_vector(2, 1, 2, MPI_INT, &type));
    if (is("variant:empty_type")) TRY(MPI_Type_contiguous(0, MPI_INT, &type));
    if (type != MPI_INT) TRY(MPI_Type_commit(&type));

    int count = is("variant:empty_type") ? 1 : 0;
    Operation operation = contiguous(chosen_op(), NULL, NULL, count, w.right, displacement(&w, w.right, 0));
    /* A library may refuse a null buffer with a positive count, whatever the size of the type. */
    T unused = 1;
    T untouched = 2;
    if (count > 0) operation.origin.address = &unused;
    if (count > 0) operation.result.address = &untouched;
    operation.origin.type = type;
    operation.result.type = type;
    operation.target_type = type;
    expect_no_effect(&w, &operation);
    EXPECT(untouched, 2, "the result buffer");
    if (type != MPI_INT) TRY(MPI_Type_free(&type));
    free_window(&w);
}
