// This header includes NCCL's real GIN headers, without the rest of its device API.
//
// GDAKI's code needs a NIC, so the proxy's code runs in its place. The fake network is told the
// options that only GDAKI obeys, so that it can check each request against GDAKI's limits.
#pragma once

#undef __CUDACC__
#include <nccl.h>
#define __CUDACC__

#include <cuda/atomic>

#define NCCL_OS_LINUX
#define NCCL_GIN_GDAKI_ENABLE 1
#define _NCCL_DEVICE_GIN_GDAKI_H_

// utility.h reads a thread's lane from a register.
#define asm(...) ret = threadIdx.x % 32
#include <nccl_device/utility.h>
#undef asm

#include <nccl_device/impl/core__funcs.h>
#include <nccl_device/gin/gin_device_api.h>

#define AS_THE_PROXY(Call) \
  template <>              \
  struct Call<NCCL_NET_DEVICE_GIN_GDAKI> : Call<NCCL_NET_DEVICE_GIN_PROXY> {};
AS_THE_PROXY(ncclGinApi_Flush)
AS_THE_PROXY(ncclGinApi_FlushAsync)
AS_THE_PROXY(ncclGinApi_Wait)
AS_THE_PROXY(ncclGinApi_GetSignalPtr)
AS_THE_PROXY(ncclGinApi_GetCounterPtr)
AS_THE_PROXY(ncclGinApi_ResetSignal)
AS_THE_PROXY(ncclGinApi_ResetCounter)

template <class F>
void post_as_gdaki(ncclGinCtx ctx, int peer, const char* operation, const char* action, uint32_t options, F by_proxy) {
  const char* modes[] = {"gpu", "cta", "thread"};
  REQUIRE(ctx.resourceSharingMode != NCCL_GIN_RESOURCE_SHARING_THREAD || blockDim.x == 1);
  const fake_network::Post post{static_cast<ncclGinProxyGpuCtx_t*>(ctx.handle) + ctx.contextId,
                                peer,
                                operation,
                                action,
                                modes[ctx.resourceSharingMode],
                                (options & ncclGinOptFlagsMaySkipCreditCheck) != 0,
                                (options & ncclGinOptFlagsAggregateRequests) != 0};
  fake_network::before(post);
  by_proxy();
  fake_network::after(post);
}

template <>
struct ncclGinApi_Put<NCCL_NET_DEVICE_GIN_GDAKI> {
  template <class Coop>
  static void call(ncclGinCtx ctx, Coop coop, int peer, bool has_data, ncclGinWindow_t to, size_t to_offset,
                   ncclGinWindow_t from, size_t from_offset, size_t size, ncclGinSignalDescriptor signal,
                   ncclGinSignalOp_t signal_op, uint64_t amount, bool counts, ncclGinCounter_t counter,
                   bool has_descriptor, ncclGinDescriptorSmem* descriptor, cuda::thread_scope required,
                   cuda::thread_scope given, uint32_t options) {
    const bool signals = signal.type != NCCL_GIN_SIGNAL_TYPE_NONE;
    const char* action = counts ? " counter" : !signals ? "" : signal.isStrong ? " strong" : " weak";
    post_as_gdaki(ctx, peer, has_data ? "put" : "signal", action, options, [&] {
      ncclGinApi_Put<NCCL_NET_DEVICE_GIN_PROXY>::call(ctx, coop, peer, has_data, to, to_offset, from, from_offset,
                                                      size, signal, signal_op, amount, counts, counter,
                                                      has_descriptor, descriptor, required, given, options);
    });
  }
};

template <>
struct ncclGinApi_Get<NCCL_NET_DEVICE_GIN_GDAKI> {
  template <class Coop>
  static void call(ncclGinCtx ctx, Coop coop, int peer, ncclGinWindow_t from, size_t from_offset, ncclGinWindow_t to,
                   size_t to_offset, size_t size, bool has_descriptor, ncclGinDescriptorSmem* descriptor,
                   uint32_t options) {
    post_as_gdaki(ctx, peer, "get", "", options, [&] {
      ncclGinApi_Get<NCCL_NET_DEVICE_GIN_PROXY>::call(ctx, coop, peer, from, from_offset, to, to_offset, size,
                                                      has_descriptor, descriptor, options);
    });
  }
};

#include <nccl_device/impl/gin__funcs.h>
