/* An operation moves bytes. Its count is each power of two up to 1 MiB, and the count on either side of it.
 *
 * Title: of bytes, with counts at and beside the powers of two
 * Parameters: op:put,get,acc,gacc,rput,rget,racc,rgacc sync:lock_all,fence window_kind:allocate,create
 * Builds on: test:int_counts test:single/reduce:sum/datatype:uchar
 */
#define ELEMENT unsigned char
#define ELEMENT_TYPE MPI_UNSIGNED_CHAR
#include "counts.h"

static void test(void) {
    exchange_powers_of_two(MAX_BYTES / 4);
}
