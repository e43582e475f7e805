// What Rust hands to a GIN loop, and what it gets back. src/gin/plan.rs mirrors these types.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define DEVICE __device__ __forceinline__
#else
#define DEVICE inline __attribute__((always_inline))
#endif

namespace farside {

enum class Loop : uint32_t { Ping, PingPong, Bandwidth, Settle };
enum class Op : uint32_t { Put, PutSignal, PutCounter, Get, Signal };
enum class Sharing : uint32_t { Thread, Cta, Gpu };

// Bits of Plan::flags, and of the flags that go with each request.
constexpr uint32_t kStrongSignal = 1;
constexpr uint32_t kSkipCreditCheck = 2;
constexpr uint32_t kAggregate = 4;
// The peer watches this put's last word, so a transport that can write that word last must.
constexpr uint32_t kMarked = 8;

// One launch. A message's slot is  block * block_step + iteration * iteration_step + lane % slots,
// and it lies at base + slot * size on either side.
struct Plan {
  uint64_t iterations;
  uint64_t size;
  uint64_t local_base;
  uint64_t remote_base;
  uint64_t block_step;
  uint64_t iteration_step;
  uint64_t flush_every;  // iterations between flushes when credits go unchecked
  uint64_t beat_mask;    // progress is reported every beat_mask + 1 iterations, a power of two
  uint64_t patience;     // the longest wait, in ticks of the transport's clock
  uint64_t signals;      // Settle: what each context's signal must reach
  uint64_t counts;       // Settle: what each context's counter must reach
  Loop loop;
  Op op;
  Sharing sharing;
  uint32_t flags;
  uint32_t rank;
  uint32_t blocks;
  uint32_t lanes;
  uint32_t slots;
  uint32_t first_context;  // block b uses context first_context + b
};
static_assert(sizeof(Plan) == 128, "src/gin/plan.rs asserts the same");

enum class Awaited : uint32_t { Nothing, Flush, Signal, Counter, Marker };

// How one block ended. Unless `awaited` is Nothing, a wait ran out of patience or saw too much.
struct Report {
  uint64_t expected;
  uint64_t seen;
  uint64_t iteration;
  uint64_t beats;  // goes up while a GPU kernel is healthy
  Awaited awaited;
  uint32_t context;
};
static_assert(sizeof(Report) == 40, "src/gin/plan.rs asserts the same");

// The end of a wait.
struct Wait {
  bool arrived;
  uint64_t seen;
};

// The thirteen benchmarks. X is given a name, a loop and an operation.
#define FARSIDE_GIN_BENCHMARKS(X)                \
  X(ping_put, Ping, Put)                         \
  X(ping_put_signal, Ping, PutSignal)            \
  X(ping_put_counter, Ping, PutCounter)          \
  X(ping_get, Ping, Get)                         \
  X(ping_signal, Ping, Signal)                   \
  X(ping_pong_put, PingPong, Put)                \
  X(ping_pong_put_signal, PingPong, PutSignal)   \
  X(ping_pong_signal, PingPong, Signal)          \
  X(bw_put, Bandwidth, Put)                      \
  X(bw_put_signal, Bandwidth, PutSignal)         \
  X(bw_put_counter, Bandwidth, PutCounter)       \
  X(bw_get, Bandwidth, Get)                      \
  X(bw_signal, Bandwidth, Signal)

// Every kernel: the benchmarks, and the untimed one that follows each of their launches.
#define FARSIDE_GIN_KERNELS(X) FARSIDE_GIN_BENCHMARKS(X) X(settle, Settle, Signal)

}  // namespace farside
