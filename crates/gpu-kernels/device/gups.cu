// This file has the kernels that update and traverse a table of 64-bit words. nvcc and hipcc both
// compile it unchanged, and so does the host compiler for tests. src/gups/ launches the kernels.

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

using Word = unsigned long long;

constexpr unsigned BLOCK_THREADS = 256;

// Every kernel takes this as its only parameter.
struct UpdateArgs {
  Word* table;
  Word words;
  const Word* indices;
  Word updates;
  Word value;
  Word seed;
};

enum class Access {
  Xor,     // load, XOR, store
  Atomic,  // one atomic XOR
  Count,   // load, add one, store; this races like Xor, but lost updates cannot cancel out
  Bare,    // like Xor, but the index is computed, so only the table is accessed
};

__device__ inline Word thread_in_grid() { return Word(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline Word threads_in_grid() { return Word(gridDim.x) * blockDim.x; }

template <Access kAccess>
__device__ inline Word* word_to_update(const UpdateArgs& args, Word update) {
  if (kAccess != Access::Bare) return args.table + args.indices[update];
  // This is SplitMix64, which the host uses for random indices too, so that it can check this kernel.
  Word bits = args.seed + update * 0x9e3779b97f4a7c15ull;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
  return args.table + __umul64hi(bits ^ bits >> 31, args.words);
}

// Makes `kInFlight` updates that lie `stride` apart, so that neighbouring threads read
// neighbouring indices. All loads come before the first store: the compiler could not arrange
// that itself, since two updates may share a word.
template <Access kAccess, int kInFlight>
__device__ inline void update_group(const UpdateArgs& args, Word first, Word stride) {
  Word* words[kInFlight];
#pragma unroll
  for (int k = 0; k < kInFlight; ++k) words[k] = word_to_update<kAccess>(args, first + k * stride);
  if constexpr (kAccess == Access::Atomic) {
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) atomicXor(words[k], args.value);
  } else {
    Word old[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) old[k] = *words[k];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      *words[k] = kAccess == Access::Count ? old[k] + 1 : old[k] ^ args.value;
    }
  }
}

// This is a grid-stride loop. With one update in flight and a thread for each update, it is the
// plain kernel.
template <Access kAccess, int kInFlight>
__device__ inline void update_all(const UpdateArgs& args) {
  const Word stride = threads_in_grid();
  Word next = thread_in_grid();
  if (kInFlight > 1) {
#pragma unroll 1
    for (; next + (kInFlight - 1) * stride < args.updates; next += kInFlight * stride) {
      update_group<kAccess, kInFlight>(args, next, stride);
    }
  }
#pragma unroll 1
  for (; next < args.updates; next += stride) update_group<kAccess, 1>(args, next, stride);
}

#define KERNEL(name) extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) name(UpdateArgs args)

#define KERNELS(name, access)                       \
  KERNEL(name##_1) { update_all<access, 1>(args); } \
  KERNEL(name##_2) { update_all<access, 2>(args); } \
  KERNEL(name##_4) { update_all<access, 4>(args); } \
  KERNEL(name##_8) { update_all<access, 8>(args); }

KERNELS(gups_xor, Access::Xor)
KERNELS(gups_atomic, Access::Atomic)
KERNELS(gups_count, Access::Count)
KERNELS(gups_bare, Access::Bare)

KERNEL(gups_fill) {
  for (Word position = thread_in_grid(); position < args.words; position += threads_in_grid()) {
    args.table[position] = args.value;
  }
}

// This is a pointer chase on `value` threads. Each starts at its entry of `indices`, and stores its
// final position there. Together they make `updates` loads.
KERNEL(gups_chase) {
  const Word chain = thread_in_grid();
  if (chain >= args.value) return;
  Word position = args.indices[chain];
#pragma unroll 1
  for (Word steps = args.updates / args.value; steps > 0; --steps) {
    const Word next = args.table[position];
    position = next < args.words ? next : 0;
  }
  const_cast<Word*>(args.indices)[chain] = position;
}
