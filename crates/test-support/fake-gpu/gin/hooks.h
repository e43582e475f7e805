// Kernels report their accesses to NCCL's queues through these functions. The fake network does
// work only when one of those accesses, or a copy by the host, requires it.
#pragma once

#include "../fake.h"

namespace fake_network {

// A kernel has stored part of a request's descriptor.
void stored(const void* descriptor);

// A kernel has loaded a word atomically.
void loaded(const void* word);

// A thread on `gpu` is polling `word`, or some window if `word` is null. Returns whether the
// network did any work for it.
bool awaited(int gpu, const void* word);

// A request, with the options that GDAKI obeys and that the proxy's device code ignores.
struct Post {
  const void* context;
  int peer;
  const char *operation, *action, *sharing;
  bool skips_credit_check, aggregates;
};
void before(const Post& post);
void after(const Post& post);

}  // namespace fake_network

// Returns a hash of the contents of a GPU's windows.
uint64_t digest_of_windows(int gpu);
