/* The standard allows a null pointer wherever the number of elements is zero.
 *
 * Title: of no elements, with null pointers
 * Parameters: op:put,put_nbi,get,get_nbi,iput,iget
 * Builds on: test:single/count:0
 */
#include "transfer.h"

static void test(void) {
    long *memory = new_symmetric(1);
    long local = 5;
    transfer(memory, NULL, 0, right);
    transfer(NULL, &local, 0, right);
    transfer(NULL, NULL, 0, right);
    barrier();
    EXPECT(memory[0], 0, "the symmetric buffer");
    EXPECT(local, 5, "the local buffer");
    free_symmetric(memory);
}
