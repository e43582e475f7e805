/* These functions run exchanges with counts at which a library may switch to another protocol.
 *
 * Builds on: test:single/reduce:sum/count:255,4099,64KiB+,256KiB+,1MiB+
 */
#include "exchange.h"

enum { MAX_BYTES = 4 << 20, MAX_COUNT = MAX_BYTES / sizeof(T) + 1 };

static inline Window new_large_window(void) {
    return new_window(MAX_COUNT + 255);
}

static inline void exchange_count(const Window *w, long count) {
    if (count < 1 || count > MAX_COUNT) return;
    Exchange e = prepare_exchange(w, chosen_sync(), count, GUARD);
    snprintf(e.step, sizeof e.step, "with a count of %ld (%ld bytes), ", count, count * (long)sizeof(T));
    finish_exchange(&e);
}

static inline void exchange_counts_around(const Window *w, long count) {
    exchange_count(w, count - 1);
    exchange_count(w, count);
    exchange_count(w, count + 1);
}

static inline void exchange_powers_of_two(long max_bytes) {
    Window w = new_large_window();
    for (long count = 2; count * (long)sizeof(T) <= max_bytes; count *= 2) exchange_counts_around(&w, count);
    free_window(&w);
}
