// This header lets the loops run on an NVIDIA GPU.
#pragma once

#include <cuda/atomic>
#include <type_traits>

#include "kernels.h"

namespace farside {

struct Gpu {
  // One thread copies the whole message, because under GIN one thread posts it.
  DEVICE static void copy(char* to, const char* from, uint64_t size) {
    const bool aligned = (uintptr_t(to) | uintptr_t(from)) % sizeof(uint4) == 0;
    const uint64_t wide = aligned ? size - size % sizeof(uint4) : 0;
    copy_words<uint4>(to, from, wide);
    copy_words<uint32_t>(to + wide, from + wide, size - wide);
    asm volatile("" ::: "memory");
  }

  // Several loads are in flight before the first store. __ldcv bypasses the cache, because a cached
  // copy of the peer's memory would turn a get into a local read.
  template <class Word>
  DEVICE static void copy_words(char* to, const char* from, uint64_t size) {
    constexpr int kInFlight = 4;
    Word* target = reinterpret_cast<Word*>(to);
    const Word* source = reinterpret_cast<const Word*>(from);
    uint64_t left = size / sizeof(Word);
#pragma unroll 1
    for (; left >= kInFlight; left -= kInFlight) {
      Word words[kInFlight];
      for (Word& word : words) word = __ldcv(source++);
      for (const Word& word : words) *target++ = word;
    }
#pragma unroll 1
    for (; left > 0; left--) *target++ = __ldcv(source++);
  }

  template <class Word>
  DEVICE static Word load(const Word* word) { return *static_cast<const volatile Word*>(word); }
  template <class Word>
  DEVICE static void store(Word* word, Word value) { *static_cast<volatile Word*>(word) = value; }
  DEVICE static void add(uint64_t* word) {
    cuda::atomic_ref<uint64_t, cuda::thread_scope_system>(*word).fetch_add(1, cuda::memory_order_relaxed);
  }
  DEVICE static void release() { cuda::atomic_thread_fence(cuda::memory_order_release); }
  DEVICE static void acquire() { cuda::atomic_thread_fence(cuda::memory_order_acquire); }
  DEVICE static void full_fence() { __threadfence_system(); }
  DEVICE static uint64_t now() { return clock64(); }
  DEVICE static void yield() {}
};

struct WholeBlock {
  static constexpr bool kOneThread = false;

  DEVICE uint32_t index() const { return blockIdx.x; }
  DEVICE uint32_t threads() const { return blockDim.x; }
  DEVICE bool is_leader() const { return threadIdx.x == 0; }
  DEVICE void sync() const { __syncthreads(); }
  DEVICE bool all(bool vote) const { return __syncthreads_and(vote); }
  template <class F>
  DEVICE void for_each_thread(F f) const { f(threadIdx.x); }
  template <class F>
  DEVICE void distribute(uint32_t count, uint32_t first, F f) const {
    const uint32_t own_first = (threadIdx.x + blockDim.x - first % blockDim.x) % blockDim.x;
#pragma unroll 1
    for (uint32_t index = own_first; index < count; index += blockDim.x) f(index);
  }
};

struct OneThread {
  static constexpr bool kOneThread = true;

  DEVICE uint32_t index() const { return blockIdx.x; }
  DEVICE bool is_leader() const { return true; }
  DEVICE void sync() const {}
};

template <Loop loop>
using BlockOf =
    std::conditional_t<loop == Loop::Ping || loop == Loop::PingPong || loop == Loop::WaitAndReset, OneThread, WholeBlock>;

// Declares a kernel for blocks of at most `threads`, which limits the registers that it may use.
// The fake GPU of the tests has its own definition, which registers each kernel.
#ifndef FARSIDE_KERNEL
#define FARSIDE_KERNEL(name, threads, ...) extern "C" __global__ void __launch_bounds__(threads, 1) name(__VA_ARGS__)
#endif

// The host reads this counter while the kernel runs, to tell a slow kernel from one that hangs.
struct ProgressCounter {
  BlockReport* report;
  uint64_t progress = 0;

  DEVICE void operator()() { Gpu::store(&report->progress, ++progress); }
};

}  // namespace farside
