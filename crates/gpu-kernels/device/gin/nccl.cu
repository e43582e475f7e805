// This file instantiates the loops for a GPU, over NCCL's GPU-initiated networking.
//
// nvcc takes seconds for each inlined copy of NCCL's put. The sharing mode, the signal's strength
// and the option flags are therefore tested at run time. They are uniform, so no warp diverges.

#include "gpu.cuh"
#include "nccl_transport.h"

using namespace farside;

#define KERNEL(name, threads, loop, op, Segments)                                             \
  FARSIDE_KERNEL(name, threads, const __grid_constant__ LoopArgs args,                        \
                 const __grid_constant__ Windows windows, BlockReport* reports,               \
                 const __grid_constant__ ncclDevComm comm) {                                  \
    BlockReport* report = reports + blockIdx.x;                                               \
    Gin<Gpu, ProgressCounter, Segments> transport(args, comm, windows, blockIdx.x, {report}); \
    run<Loop::loop, Op::op>(args, transport, BlockOf<Loop::loop>{}, *report);                 \
  }
#define BOTH_BLOCK_SIZES(name, loop, op, Segments) \
  KERNEL(name, 1024, loop, op, Segments) KERNEL(name##_small_block, SMALL_BLOCK_THREADS, loop, op, Segments)

#define THREAD_KERNEL(name, loop, op) KERNEL(name, 1, loop, op, ncclGin_SegmentDevice)
#define BLOCK_KERNELS(name, loop, op) BOTH_BLOCK_SIZES(name, loop, op, ncclGin_SegmentDevice)
#define EXCHANGE_KERNEL(name, loop, op) KERNEL(name, SMALL_BLOCK_THREADS, loop, op, ncclGin_SegmentDevice)
FARSIDE_GIN_EXCHANGE_KERNELS(EXCHANGE_KERNEL)
FARSIDE_GIN_THREAD_KERNELS(THREAD_KERNEL)
FARSIDE_GIN_BLOCK_KERNELS(BLOCK_KERNELS)

// These kernels are for host memory at one end or at both. NCCL has a tag for each of those cases,
// and generates the same code for the two.
static_assert(ncclGin_isDeviceOnly(ncclGin_SegmentMixed{}) == ncclGin_isDeviceOnly(ncclGin_SegmentHostNuma{}));
KERNEL(ping_put_host, 1, Ping, Put, ncclGin_SegmentMixed)
KERNEL(ping_get_host, 1, Ping, Get, ncclGin_SegmentMixed)
BOTH_BLOCK_SIZES(bw_put_host, Bandwidth, Put, ncclGin_SegmentMixed)
BOTH_BLOCK_SIZES(bw_get_host, Bandwidth, Get, ncclGin_SegmentMixed)
