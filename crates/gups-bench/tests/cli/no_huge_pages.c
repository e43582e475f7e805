/* When this library is preloaded, it disables transparent huge pages for the process. */
#include <sys/prctl.h>

__attribute__((constructor)) static void withhold(void) { prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); }
