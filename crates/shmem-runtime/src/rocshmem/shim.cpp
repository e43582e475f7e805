// This file implements shim.h with calls to rocSHMEM. hipcc links it and rocSHMEM's device code
// into one shared library.

#include "shim.h"

#include <hip/hip_runtime.h>
#include <mpi.h>

#include <cstdio>
#include <cstring>
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

namespace {

rocshmem_ctx_t real(farside_context given) {
  static_assert(sizeof(rocshmem_ctx_t) == sizeof(farside_context));
  rocshmem_ctx_t context;
  std::memcpy(&context, &given, sizeof context);
  return context;
}

const char* cause(hipError_t status) { return status == hipSuccess ? nullptr : hipGetErrorString(status); }

const char* prepare(farside_facts* facts) {
  // Without a GPU rocSHMEM aborts, so this comes first.
  int gpus = 0;
  if (hipGetDeviceCount(&gpus) != hipSuccess || gpus == 0) {
    return "no AMD GPU is visible (see rocm-smi and ROCR_VISIBLE_DEVICES)";
  }
  // rocSHMEM's host calls are MPI's one-sided ones, and it never looks at the level it was given.
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  if (level < MPI_THREAD_MULTIPLE) return "this MPI does not grant MPI_THREAD_MULTIPLE";
  MPI_Comm_rank(MPI_COMM_WORLD, &facts->pe);
  MPI_Comm_size(MPI_COMM_WORLD, &facts->pes);

  MPI_Comm host;
  int rank_on_host = 0, length = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &rank_on_host);
  MPI_Comm_free(&host);
  static char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Get_library_version(mpi, &length);
  std::snprintf(facts->library, sizeof facts->library, "rocSHMEM over %.*s", int(std::strcspn(mpi, ",\n")), mpi);

  // The choice wraps around, because a scheduler may show each rank only its own GPU.
  const int gpu = rank_on_host % gpus;
  size_t total = 0;
  if (const char* failure = cause(hipSetDevice(gpu))) return failure;
  if (const char* failure = cause(hipMemGetInfo(&facts->free_bytes, &total))) return failure;
  return cause(hipDeviceGetName(facts->gpu, sizeof facts->gpu, gpu));
}

// ROCSHMEM_CTX_DEFAULT is a device variable, so the default context needs the calls that name none.
#define TRANSFER(call)                                                             \
  [](farside_context context, void* to, const void* from, size_t bytes, int pe) {  \
    context.context ? rocshmem_ctx_##call(real(context), to, from, bytes, pe)      \
                    : rocshmem_##call(to, from, bytes, pe);                        \
  }

}  // namespace

const farside_rocshmem* farside_rocshmem_2() {
  static farside_rocshmem calls;
  calls.prepare = prepare;
  calls.init = [] { rocshmem_init(); };
  calls.finalize = [] {
    rocshmem_finalize();
    MPI_Finalize();
  };
  calls.global_exit = [](int status) { MPI_Abort(MPI_COMM_WORLD, status); };
  calls.barrier_all = [] { rocshmem_barrier_all(); };
  calls.all_reduce = [](long long* words, int count, farside_reduction reduction) {
    const MPI_Op operation = reduction == farside_max ? MPI_MAX : reduction == farside_sum ? MPI_SUM : MPI_BOR;
    MPI_Allreduce(MPI_IN_PLACE, words, count, MPI_LONG_LONG, operation, MPI_COMM_WORLD);
  };
  calls.heap_allocate = [](size_t bytes) { return rocshmem_malloc(bytes); };
  calls.gpu_allocate = [](size_t bytes) {
    void* memory = nullptr;
    return hipMalloc(&memory, bytes) == hipSuccess ? memory : nullptr;
  };
  calls.gpu_free = [](void* memory) { (void)hipFree(memory); };
  calls.copy = [](void* to, const void* from, size_t bytes, int to_gpu) {
    const char* failure = cause(hipMemcpy(to, from, bytes, to_gpu ? hipMemcpyHostToDevice : hipMemcpyDeviceToHost));
    // A copy from pageable memory may return before its bytes are on the GPU.
    return failure ? failure : cause(hipStreamSynchronize(nullptr));
  };
  calls.create_context = [] {
    rocshmem_ctx_t context{};
    farside_context made{};
    if (rocshmem_ctx_create(0, &context) == 0) std::memcpy(&made, &context, sizeof made);
    return made;
  };
  calls.destroy_context = [](farside_context context) { rocshmem_ctx_destroy(real(context)); };
  calls.put = TRANSFER(putmem);
  calls.put_nbi = TRANSFER(putmem_nbi);
  calls.get = TRANSFER(getmem);
  calls.get_nbi = TRANSFER(getmem_nbi);
  calls.quiet = [](farside_context context) {
    context.context ? rocshmem_ctx_quiet(real(context)) : rocshmem_quiet();
  };
  return &calls;
}
