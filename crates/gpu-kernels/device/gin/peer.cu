// The loops on a GPU, as loads and stores to the other rank's memory.

#include "gpu.cuh"
#include "load_store.h"

using namespace farside;

#define KERNEL(name, loop, op)                                                                 \
  FARSIDE_KERNEL(loop) name(const Plan plan, const Memory memory, Report* reports) {           \
    Report* report = reports + blockIdx.x;                                                     \
    LoadStore<Gpu, GpuBeat> transport(memory, plan.first_context + blockIdx.x, plan.patience,  \
                                      GpuBeat{report});                                        \
    run<Loop::loop, Op::op>(plan, transport, BlockOf<Loop::loop>{}, *report);                  \
  }
FARSIDE_GIN_KERNELS(KERNEL)
