/* An operation moves ints. Its count is each power of two up to 4 MiB, and the count on either side of it.
 *
 * Title: of ints, with counts at and beside the powers of two
 * Parameters: op:put,get,acc,gacc,rput,rget,racc,rgacc window_kind
 */
#include "counts.h"

static void test(void) {
    exchange_powers_of_two(MAX_BYTES);
}
