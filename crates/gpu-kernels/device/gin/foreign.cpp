// The loops on a CPU, over a transport written in Rust. Tests use it to run them over a model of a NIC.

#include "cpu.h"

using namespace farside;

// src/gin/foreign.rs mirrors these two types.
enum class Call : uint32_t { Post, Flush, WaitSignal, WaitCounter, SetMarker, WaitMarker, Reset, Sync };
struct Request {
  Call call;
  uint32_t flags;
  uint64_t local, remote, value;
};

namespace {

struct Foreign {
  bool (*handle)(void*, const Request*, uint64_t* seen);
  void* state;

  Wait send(Call call, uint64_t value = 0, uint64_t local = 0, uint64_t remote = 0, uint32_t flags = 0) const {
    const Request request{call, flags, local, remote, value};
    Wait wait{};
    wait.arrived = handle(state, &request, &wait.seen);
    return wait;
  }

  template <Op>
  void post(uint64_t local, uint64_t remote, uint64_t size, uint32_t flags) {
    send(Call::Post, size, local, remote, flags);
  }
  template <Op, class Block>
  bool flush(Block) { return send(Call::Flush).arrived; }
  Wait wait_signal(uint64_t least) { return send(Call::WaitSignal, least); }
  Wait wait_counter(uint64_t least) { return send(Call::WaitCounter, least); }
  void set_marker(uint64_t offset, uint32_t word) { send(Call::SetMarker, word, offset); }
  Wait wait_marker(uint64_t offset, uint32_t word) { return send(Call::WaitMarker, word, offset); }
  void reset() { send(Call::Reset); }
  void beat() {}
};

// A GPU runs lanes in any order. Running the last one first catches a loop that counts on it
// coming last without a barrier.
struct ContraryBlock : CpuBlock {
  Foreign transport;

  void sync() const { transport.send(Call::Sync); }
  template <class F>
  void each(F f) const {
    for (uint32_t lane = lanes_; lane-- > 0;) f(lane);
  }
};

}  // namespace

extern "C" void farside_gin_foreign(const Plan* plan, uint32_t block,
                                    bool (*handle)(void*, const Request*, uint64_t*), void* state,
                                    Report* report) {
  const Foreign transport{handle, state};
  dispatch(*plan, transport, ContraryBlock{{block, plan->lanes}, transport}, *report);
}
