// Random updates to a table of 64-bit words. nvcc and hipcc compile this file as it is, and the
// host compiler does for tests. It has kernels only: src/gups/ loads and launches them.

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

using Word = unsigned long long;

// The one argument of every kernel. It mirrors `Job` in src/gups/mod.rs.
struct Job {
  Word* table;
  Word words;
  const Word* indices;
  Word updates;
  Word value;
  Word seed;
};
static_assert(sizeof(Job) == 48, "Job must match its Rust twin");

enum class Access {
  Xor,     // load, XOR, store
  Atomic,  // one atomic XOR
  Count,   // load, add one, store: races as Xor does, but its losses cannot cancel
  Bare,    // as Xor, but the index is computed, so only the table is touched
};

__device__ inline Word first_of_thread() { return Word(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline Word threads_in_grid() { return Word(gridDim.x) * blockDim.x; }

template <Access kAccess>
__device__ inline Word* target(const Job& job, Word update) {
  if (kAccess != Access::Bare) return job.table + job.indices[update];
  // SplitMix64, as the host draws random indices, so that the host can check this kernel too.
  Word bits = job.seed + update * 0x9e3779b97f4a7c15ull;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
  return job.table + __umul64hi(bits ^ bits >> 31, job.words);
}

// Makes `kInFlight` updates that lie `stride` apart, so that neighbouring threads read
// neighbouring indices. All loads come before the first store: the compiler could not arrange
// that itself, since two updates may share a word.
template <Access kAccess, int kInFlight>
__device__ inline void update_group(const Job& job, Word first, Word stride) {
  Word* words[kInFlight];
#pragma unroll
  for (int k = 0; k < kInFlight; ++k) words[k] = target<kAccess>(job, first + k * stride);
  if constexpr (kAccess == Access::Atomic) {
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) atomicXor(words[k], job.value);
  } else {
    Word old[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) old[k] = *words[k];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      *words[k] = kAccess == Access::Count ? old[k] + 1 : old[k] ^ job.value;
    }
  }
}

// Right for a grid of any size. With one update in flight and a thread for each, it is the
// plain kernel.
template <Access kAccess, int kInFlight>
__device__ inline void update_all(const Job& job) {
  const Word stride = threads_in_grid();
  Word next = first_of_thread();
  if (kInFlight > 1) {
#pragma unroll 1
    for (; next + (kInFlight - 1) * stride < job.updates; next += kInFlight * stride) {
      update_group<kAccess, kInFlight>(job, next, stride);
    }
  }
#pragma unroll 1
  for (; next < job.updates; next += stride) update_group<kAccess, 1>(job, next, stride);
}

// The bound is `BLOCK` in src/gups/mod.rs.
#define KERNEL(name) extern "C" __global__ void __launch_bounds__(256) name(Job job)

#define KERNELS(name, access)                     \
  KERNEL(name##_1) { update_all<access, 1>(job); } \
  KERNEL(name##_2) { update_all<access, 2>(job); } \
  KERNEL(name##_4) { update_all<access, 4>(job); } \
  KERNEL(name##_8) { update_all<access, 8>(job); }

KERNELS(gups_xor, Access::Xor)
KERNELS(gups_atomic, Access::Atomic)
KERNELS(gups_count, Access::Count)
KERNELS(gups_bare, Access::Bare)

KERNEL(gups_fill) {
  for (Word at = first_of_thread(); at < job.words; at += threads_in_grid()) {
    job.table[at] = job.value;
  }
}
