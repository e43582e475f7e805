// This header declares the state of a fake NCCL proxy thread and network. They deliver data as late
// and as far out of order as GIN's rules allow, so that a missing wait or flush fails a test.
//
// A request stays in its queue until something waits for it, and only then is its source read. A
// put then stays in flight until its target waits for it, and the newest arrives first. A counter
// is incremented only when something waits for it. A get's data is invisible until a flush request
// follows it. Data that nothing waits for arrives after the host has once read its destination, or
// before the host overwrites its destination.
//
//   FAKE_GIN_TYPE     2 is the proxy (default), 3 is the proxy's code with GDAKI's limits, 0 is none
//   FAKE_NCCL_AHEAD   is added to the version that NCCL reports
//   FAKE_LAUNCHES     logs each timed launch, with a hash of its GPU's windows
//   FAKE_MESSAGE      the message that FAKE_FAULT corrupts, counted from 0 in the order of posting
//   FAKE_FAULT        drop           the data is lost
//                     flip           byte 5 is changed
//                     stale          the previous message from the same source is sent again
//                     lose_action    the signal or counter is not incremented
//                     double_action  it is incremented twice
//                     early_signal   the signal overtakes the data
//   FAKE_EARLY        a completion guarantee that the last context breaks, so that a later call hides it
//                     flush          the newest request is reported complete, but is carried out later
//                     counter        the newest put's counter is incremented before its source is read
//                     signal         a signal overtakes its data, unless the origin has flushed
//                     strong_signal  a strong signal orders only its own put
#pragma once

#include <nccl_device/gin/proxy/gin_proxy_device_host_common.h>

#include "../kernels.h"
#include "../memory.h"
#include "hooks.h"

// A descriptor's window handle points to one of these.
struct Window {
  Vector<char*> of_rank;
  size_t size;
};

enum class Fault { None, Drop, Flip, Stale, LoseAction, DoubleAction, EarlySignal };

struct Request {
  unsigned op;
  const char* from;
  char* to;
  size_t size;
  uint64_t *signal, amount, *counter;
  bool is_strong;
  Fault fault;
  // Whether the kernel has been told that it is complete.
  bool is_reported;
};

// Data that is complete at its origin, but is not yet visible at its destination.
struct Packet {
  char* to;
  Vector<char> data;
  uint64_t *signal, amount;
  bool is_strong;
  // Whether its last word has already been delivered.
  bool is_split;
};

// One context's queue from one rank to another.
struct Channel {
  struct Network* network;
  int origin, context, target;
  // The numbers of requests that have been decoded, announced by the doorbell, and completed.
  uint32_t read = 0, rung = 0, completed = 0;
  Deque<Request> queue;
  Deque<Packet> wire, hidden_gets;
  Deque<uint64_t*> late_counts;
};

// The state that the ranks' device communicators share.
struct Network {
  int contexts, signals, counters;
  uint32_t depth;
  bool is_gdaki, has_strong_signals;
  // For each rank, its contexts.
  Vector<ncclGinProxyGpuCtx_t*> of_rank;
  Deque<Channel> channels;
  int departed;
};

struct Job {
  struct Member {
    int gpu;
    uint64_t meetings, operations, bytes;
  };
  Vector<Member> ranks;
  Vector<Network*> networks;
  Vector<Window*> windows;
  // For each collective call, the object that it creates and the number of ranks that have entered.
  Map<uint64_t, std::pair<void*, size_t>> meetings;
  uint64_t messages = 0;
  Map<const char*, Vector<char>> last_sent;
};
