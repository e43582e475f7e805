// This file instantiates the loops for a GPU, as loads and stores to the other ranks' memory.

#include "gpu.cuh"
#include "load_store.h"

using namespace farside;

#define KERNEL(name, threads, loop, op)                                            \
  FARSIDE_KERNEL(name, threads, const __grid_constant__ LoopArgs args,             \
                 const __grid_constant__ Addresses memory, BlockReport* reports) { \
    BlockReport* report = reports + blockIdx.x;                                    \
    LoadStore<Gpu, ProgressCounter> transport(args, memory, blockIdx.x, {report}); \
    run<Loop::loop, Op::op>(args, transport, BlockOf<Loop::loop>{}, *report);      \
  }

#define THREAD_KERNEL(name, loop, op) KERNEL(name, 1, loop, op)
#define BLOCK_KERNELS(name, loop, op) \
  KERNEL(name, 1024, loop, op) KERNEL(name##_small_block, SMALL_BLOCK_THREADS, loop, op)
#define EXCHANGE_KERNEL(name, loop, op) KERNEL(name, SMALL_BLOCK_THREADS, loop, op)
FARSIDE_GIN_EXCHANGE_KERNELS(EXCHANGE_KERNEL)
FARSIDE_GIN_THREAD_KERNELS(THREAD_KERNEL)
FARSIDE_GIN_BLOCK_KERNELS(BLOCK_KERNELS)
