/* Every PE accesses itself and each of the next PEs in the ring, before one quiet. In a job of up to 64
 * PEs those are all the others.
 *
 * Title: from every PE to every PE
 * Parameters: op:put,put_nbi,get,get_nbi memory
 */
#include "transfer.h"

enum { MAX_TARGETS = 64 };

static void test(void) {
    int targets = pes < MAX_TARGETS ? pes : MAX_TARGETS;
    long *slots = new_symmetric(MAX_TARGETS);
    long local[MAX_TARGETS];
    for (int distance = 0; distance < targets; distance++) {
        slots[distance] = 1000L * me + distance;
        local[distance] = -1 - slots[distance];
    }
    barrier();
    for (int distance = 0; distance < targets; distance++)
        transfer(&slots[distance], &local[distance], sizeof(long), (me + distance) % pes);
    barrier();
    for (int distance = 0; distance < targets; distance++) {
        int target = (me + distance) % pes;
        int origin = (me + pes - distance) % pes;
        if (is_get()) {
            EXPECT(local[distance], 1000L * target + distance, "the value from PE %d", target);
        } else {
            EXPECT(slots[distance], -1 - (1000L * origin + distance), "the value from PE %d", origin);
        }
    }
    free_symmetric(slots);
}
