/* The program supplies the window's memory from somewhere other than malloc.
 *
 * Title: on memory that the program supplies
 * Parameters: op:put,get,acc,fop window_kind:create,dynamic
 * Variant stack: from the stack
 * Variant alloc_mem: from MPI_Alloc_mem
 * Variant remapped: at an address that was unmapped and mapped again
 * Builds on: test:communicators
 */
#include "exchange.h"
#include <sys/mman.h>

enum { LENGTH = 16384, BYTES = LENGTH * sizeof(T) };

static void use_memory(T *memory) {
    Window w = plan_window(chosen_kind(), LENGTH);
    w.memory = memory;
    create_window(&w);
    Exchange e = prepare_exchange(&w, LOCK_ALL, 255, GUARD);
    finish_exchange(&e);
    free_window(&w);
}

static void test(void) {
    if (is("variant:stack")) {
        _Alignas(64) T on_stack[LENGTH];
        use_memory(on_stack);
    } else if (is("variant:alloc_mem")) {
        char *memory;
        TRY(MPI_Alloc_mem(BYTES + 64, MPI_INFO_NULL, &memory));
        use_memory((T *)(memory + -(uintptr_t)memory % 64));
        TRY(MPI_Free_mem(memory));
    } else if (is("variant:remapped")) {
        /* A library that caches registrations must notice that the pages have changed. */
        T *memory = NULL;
        for (int round = 0; round < 3; round++) {
            memory = mmap(memory, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (memory == MAP_FAILED) abort();
            use_memory(memory);
            munmap(memory, BYTES);
        }
    } else {
        static _Alignas(64) T global[LENGTH];
        use_memory(global);
    }
}
