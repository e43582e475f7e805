// The loops on a CPU, over memory that two ranks share.

#include "cpu.h"
#include "load_store.h"

using namespace farside;

extern "C" void farside_gin_host(const Plan* plan, const Memory* memory, uint32_t block,
                                 void (*beat)(void*), void* watcher, Report* report) {
  const auto tell = [=] { beat(watcher); };
  LoadStore<Cpu, decltype(tell)> transport(*memory, plan->first_context + block, plan->patience, tell);
  dispatch(*plan, transport, CpuBlock{block, plan->lanes}, *report);
}
