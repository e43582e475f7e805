// This file implements the fake network that network.h describes.

#include "network.h"

#include <algorithm>
#include <utility>

namespace {

constexpr unsigned kSignals = ncclGinProxyOpWithSignalInc | ncclGinProxyOpWithSignalAdd;

ncclGinProxyGpuCtx_t& context_of(const Channel& channel, int rank) {
  return channel.network->of_rank[rank][channel.context];
}
ncclGinProxyGpuCtx_t& own(const Channel& channel) { return context_of(channel, channel.origin); }
uint32_t* consumed(const Channel& channel) { return own(channel).cis + channel.target; }
ncclGinProxyGfd_t* ring(const Channel& channel) { return own(channel).queues + channel.target * own(channel).queueSize; }

// Tries `step` on each channel, until it returns true.
template <class Step>
bool any_channel(Step step) {
  if (!roots().job) return false;
  for (Network* network : roots().job->networks) {
    for (Channel& channel : network->channels) {
      if (step(channel)) return true;
    }
  }
  return false;
}

template <class Step>
void each_channel(Step step) {
  any_channel([&](Channel& channel) { return step(channel), false; });
}

bool is_early(const Channel& channel, const char* guarantee) {
  static const char* const broken = getenv("FAKE_EARLY");
  return broken && !strcmp(broken, guarantee) && channel.context + 1 == channel.network->contexts;
}

Fault fault_of(long message) {
  static const long corrupted = setting("FAKE_MESSAGE", -1);
  if (message != corrupted) return Fault::None;
  const char* names[] = {"", "drop", "flip", "stale", "lose_action", "double_action", "early_signal"};
  const auto found = std::find_if(names, std::end(names), [](auto name) { return is_set_to("FAKE_FAULT", name); });
  REQUIRE(found != std::end(names));
  return Fault(found - names);
}

char* place(uint64_t handle, int rank, size_t offset, size_t size) {
  const Vector<Window*>& windows = roots().job->windows;
  const auto window = std::find(windows.begin(), windows.end(), reinterpret_cast<Window*>(handle));
  REQUIRE(window != windows.end() && offset + size <= (*window)->size);
  return (*window)->of_rank[rank] + offset;
}

Request decode(const Channel& channel, const ncclGinProxyQword_t* word) {
  Request request{word[ncclGinProxyGfdHeaderExt].headerExt.op};
  if (request.op & ncclGinProxyOpFlush) return request;
  REQUIRE(!(request.op & (ncclGinProxyOpWithInline | ncclGinProxyOpVASignal)));
  const bool is_get = request.op & ncclGinProxyOpGet;
  if ((request.size = word[ncclGinProxyGfdHeader].header.size)) {
    request.from = place(word[ncclGinProxyGfdSrcHandle].srcHandle.srcHandle, is_get ? channel.target : channel.origin,
                         word[ncclGinProxyGfdSrcOff].srcOff.srcOff, request.size);
    request.to = place(word[ncclGinProxyGfdDstHandle].dstHandle.dstHandle, is_get ? channel.origin : channel.target,
                       word[ncclGinProxyGfdDstOff].dstOff.dstOff, request.size);
  }
  const auto completion = word[ncclGinProxyGfdCompletion].completion;
  const auto value = word[ncclGinProxyGfdSignalVal].signalVal;
  if (request.op & kSignals) {
    REQUIRE(completion.signalId < channel.network->signals);
    request.signal = context_of(channel, channel.target).signals + completion.signalId;
    request.amount = completion.signalValLow | uint64_t(value.signalValLow2) << 16 | uint64_t(value.signalValHigh) << 32;
    request.is_strong = value.isStrongSignal;
    REQUIRE(!request.is_strong || channel.network->has_strong_signals);
  }
  if (request.op & ncclGinProxyOpWithCounter) {
    REQUIRE(completion.counterId < channel.network->counters);
    request.counter = own(channel).counters + completion.counterId;
  }
  Job& job = *roots().job;
  request.fault = fault_of(job.messages++);
  job.ranks[channel.origin].operations++;
  job.ranks[channel.origin].bytes += request.size;
  return request;
}

// A descriptor is whole once each of its words has its flag.
void read_descriptors(Channel& channel) {
  for (;; channel.read++) {
    ncclGinProxyGfd_t& slot = ring(channel)[channel.read % own(channel).queueSize];
    for (int word = 0; word <= ncclGinProxyGfdHeaderExt; word++) {
      if (!slot.qword[word].flag.v) return;
    }
    ncclGinProxyQword_t words[ncclGinProxyGfdQwords];
    memcpy(words, &slot, sizeof words);
    slot = {};
    channel.queue.push_back(decode(channel, words));
  }
}

void deliver(const Packet& packet) {
  std::copy(packet.data.begin(), packet.data.end(), packet.to);
  if (packet.signal) __atomic_fetch_add(packet.signal, packet.amount, __ATOMIC_SEQ_CST);
}

// Delivers, newest first, the packets that carry no signal and that `is_due` selects.
template <class IsDue>
void deliver_unsignalled(Deque<Packet>& packets, IsDue is_due) {
  const auto is_delivered = [&](const Packet& packet) { return !packet.signal && is_due(packet.to, packet.data.size()); };
  std::for_each(packets.rbegin(), packets.rend(), [&](const Packet& packet) { is_delivered(packet) ? deliver(packet) : void(); });
  packets.erase(std::remove_if(packets.begin(), packets.end(), is_delivered), packets.end());
}

bool everywhere(const char*, size_t) { return true; }

auto overlapping(const char* start, size_t size) {
  // A packet may be empty once its last word has gone ahead.
  return [=](const char* other, size_t length) { return other < start + size && start < other + length + !length; };
}

Vector<char> read_source(const Request& request) {
  static const bool remembers = is_set_to("FAKE_FAULT", "stale");
  Vector<char> data(request.size);
  memcpy(data.data(), request.from, request.size);
  if (request.fault == Fault::Drop) data.clear();
  if (request.fault == Fault::Flip) data.at(5) ^= 0x10;
  if (request.fault == Fault::Stale) return roots().job->last_sent.at(request.from);
  if (remembers) roots().job->last_sent[request.from] = data;
  return data;
}

void report(Channel& channel, Request& request) {
  if (!std::exchange(request.is_reported, true)) __atomic_fetch_add(consumed(channel), 1, __ATOMIC_SEQ_CST);
}

void carry_out(Channel& channel, const Request& request) {
  if (request.op & ncclGinProxyOpFlush) {
    return each_channel([&](Channel& other) { &own(other) == &own(channel) ? deliver_unsignalled(other.hidden_gets, everywhere) : void(); });
  }
  Packet packet{request.to, read_source(request)};
  if (request.op & ncclGinProxyOpGet) return channel.hidden_gets.push_back(std::move(packet));

  const int actions = request.fault == Fault::LoseAction ? 0 : request.fault == Fault::DoubleAction ? 2 : 1;
  if (request.counter) channel.late_counts.insert(channel.late_counts.end(), actions, request.counter);
  if (request.signal && actions > 0) {
    Packet& carrier = request.fault == Fault::EarlySignal ? channel.wire.emplace_back() : packet;
    carrier.signal = request.signal;
    carrier.amount = actions * request.amount;
    carrier.is_strong = request.is_strong && !is_early(channel, "strong_signal");
  }
  channel.wire.push_back(std::move(packet));
}

// Completes the oldest request at its origin, if the doorbell has been rung for it.
bool complete_one(Channel& channel) {
  if (channel.queue.empty()) return false;
  Request& request = channel.queue.front();
  const bool needs_doorbell = channel.network->is_gdaki && !(request.op & ncclGinProxyOpFlush);
  if (needs_doorbell && channel.completed >= channel.rung) return false;
  carry_out(channel, request);
  report(channel, request);
  channel.queue.pop_front();
  channel.completed++;
  return true;
}

bool serve_flush(Channel& channel) {
  const bool is_last = channel.queue.size() == 1 && !(channel.queue[0].op & ncclGinProxyOpFlush);
  if (!is_last || !is_early(channel, "flush")) return complete_one(channel);
  return report(channel, channel.queue[0]), true;
}

bool serve_counter(Channel& channel, const void* word) {
  const auto is_awaited = [&](const Request& it) { return it.counter == word && it.fault != Fault::LoseAction; };
  auto& counts = channel.late_counts;
  auto& queue = channel.queue;
  if (std::count(counts.begin(), counts.end(), word) == 0) {
    if (std::none_of(queue.begin(), queue.end(), is_awaited)) return false;
    if (queue.size() > 1 || !is_early(channel, "counter")) return complete_one(channel);
    counts.push_back(std::exchange(queue[0].counter, nullptr));
  }
  const auto count = std::find(counts.begin(), counts.end(), word);
  __atomic_fetch_add(*count, 1, __ATOMIC_SEQ_CST);
  return counts.erase(count), true;
}

// Delivers the newest signal, and only the data that must arrive before it.
bool serve_signal(Channel& channel, const void* word) {
  const auto is_awaited = [&](const auto& it) { return it.signal == word; };
  const auto newest = std::find_if(channel.wire.rbegin(), channel.wire.rend(), is_awaited);
  if (newest != channel.wire.rend()) {
    const auto end = newest.base(), first = newest->is_strong ? channel.wire.begin() : end - 1;
    std::for_each(first, end, deliver);
    return channel.wire.erase(first, end), true;
  }
  if (std::none_of(channel.queue.begin(), channel.queue.end(), is_awaited)) return false;
  if (is_early(channel, "signal")) channel.queue[0].fault = Fault::EarlySignal;
  return complete_one(channel);
}

// Delivers the last word of the newest put, ahead of the rest.
bool serve_marker_wait(Channel& channel) {
  while (complete_one(channel)) {}
  if (channel.wire.empty()) return false;
  Packet& packet = channel.wire.back();
  if (packet.data.size() < 4 || std::exchange(packet.is_split, true)) return false;
  const size_t body = packet.data.size() - 4;
  memcpy(packet.to + body, &packet.data[body], 4);
  return packet.data.resize(body), true;
}

Channel& channel_of(const fake_network::Post& post) {
  Channel* found = nullptr;
  REQUIRE(any_channel([&](Channel& it) { return found = &it, &own(it) == post.context && it.target == post.peer; }));
  return *found;
}

}  // namespace

void fake_network::stored(const void* descriptor) {
  Lock lock;
  REQUIRE(any_channel([&](Channel& channel) {
    if (descriptor < ring(channel) || descriptor >= ring(channel) + own(channel).queueSize) return false;
    return read_descriptors(channel), true;
  }));
}

void fake_network::loaded(const void* word) {
  static const bool hides_early_signals = is_set_to("FAKE_EARLY", "signal");
  if (!hides_early_signals) return;
  Lock lock;
  each_channel([&](Channel& channel) { word == consumed(channel) ? deliver_unsignalled(channel.wire, everywhere) : void(); });
}

bool fake_network::awaited(int gpu, const void* word) {
  Lock lock;
  return any_channel([&](Channel& channel) {
    if (!word) return roots().job->ranks[channel.target].gpu == gpu && serve_marker_wait(channel);
    if (word == consumed(channel)) return serve_flush(channel);
    const auto is_among = [&](const uint64_t* words, int count) { return word >= words && word < words + count; };
    if (is_among(own(channel).counters, channel.network->counters)) return serve_counter(channel, word);
    return is_among(context_of(channel, channel.target).signals, channel.network->signals) && serve_signal(channel, word);
  });
}

// GDAKI's send queue takes an entry for a put and one for its signal. A count takes two in the
// companion queue, until it has been made.
void fake_network::before(const Post& post) {
  Lock lock;
  log_once("%s%s rsm=%s%s%s", post.operation, post.action, post.sharing, post.skips_credit_check ? " skip" : "",
       post.aggregates ? " aggregate" : "");
  if (!post.skips_credit_check) return;
  const Channel& channel = channel_of(post);
  const bool counts = !strcmp(post.action, " counter"), signals = *post.action && !counts;
  size_t send_queue = 1 + (signals && !strcmp(post.operation, "put"));
  size_t companion_queue = 2 * (counts + channel.late_counts.size());
  for (const Request& request : channel.queue) {
    send_queue += request.is_reported ? 0 : 1 + (request.signal && request.size);
    companion_queue += request.counter ? 2 : 0;
  }
  REQUIRE(send_queue <= channel.network->depth);
  REQUIRE(companion_queue <= channel.network->depth);
}

void fake_network::after(const Post& post) {
  Lock lock;
  if (!post.aggregates) channel_of(post).rung = static_cast<const ncclGinProxyGpuCtx_t*>(post.context)->pis[post.peer];
}

void before_host_write(const char* start, size_t size) {
  Lock lock;
  each_channel([&](Channel& channel) {
    deliver_unsignalled(channel.wire, overlapping(start, size));
    deliver_unsignalled(channel.hidden_gets, overlapping(start, size));
  });
}

// Only data for this range is delivered, so that reading it does not hide late data elsewhere.
void after_host_read(const char* start, size_t size) {
  Lock lock;
  const auto is_due = [&](const Request& request) { return overlapping(start, size)(request.to, request.size); };
  each_channel([&](Channel& channel) {
    while (std::any_of(channel.queue.begin(), channel.queue.end(), is_due) && complete_one(channel)) {}
  });
  before_host_write(start, size);
}
