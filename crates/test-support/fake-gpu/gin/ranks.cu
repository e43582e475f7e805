// This program tests the fake network itself, on argv[1] ranks. It checks that every guarantee of
// GIN holds, and that no data arrives earlier than a guarantee requires.

#include <nccl_device.h>
#include <nccl_device/host.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int kMaxRanks = 8;
constexpr uint64_t kTimeout = 60'000'000'000;
struct Buffer {
  int own, signalled[kMaxRanks], plain[kMaxRanks], fetched[kMaxRanks];
};
#define SLOT(field, rank) (offsetof(Buffer, field) + (rank) * sizeof(int))

// Thread t deals with rank t.
FARSIDE_KERNEL(exchange, kMaxRanks, ncclDevComm comm, ncclWindow_t window, Buffer* buffer) {
  const ncclGin gin(comm, 0);
  const ncclTeam world = ncclTeamWorld(comm);
  const int peer = threadIdx.x;
  gin.put(world, peer, window, SLOT(plain, comm.rank), window, 0, sizeof(int));
  gin.put(world, peer, window, SLOT(signalled, comm.rank), window, 0, sizeof(int), ncclGin_WeakSignalInc{0});
  gin.waitSignal(ncclCoopCta{}, 0, comm.nRanks);
  REQUIRE(buffer->signalled[peer] == 100 + peer && buffer->plain[peer] == 0);

  gin.signal(world, peer, ncclGin_StrongSignalInc{1});
  gin.waitSignal(ncclCoopCta{}, 1, comm.nRanks);
  REQUIRE(buffer->plain[peer] == 100 + peer);

  gin.get(world, peer, window, 0, window, SLOT(fetched, peer), sizeof(int));
  REQUIRE(gin.flush(ncclCoopCta{}, cuda::memory_order_acquire, ncclGin_None{}, kTimeout) == ncclSuccess);
  REQUIRE(buffer->fetched[peer] == 0);
  gin.flush(ncclCoopCta{});
  REQUIRE(buffer->fetched[peer] == 100 + peer);
}

static void run_rank(int rank, int ranks) {
  CUcontext context;
  cuDevicePrimaryCtxRetain(&context, rank);
  cuCtxSetCurrent(context);
  ncclUniqueId id;
  ncclComm_t comm;
  ncclGetUniqueId(&id);
  ncclCommInitRank(&comm, ranks, id, rank);

  void* buffer;
  ncclWindow_t window;
  ncclMemAlloc(&buffer, sizeof(Buffer));
  *reinterpret_cast<Buffer*>(on_cpu(uint64_t(buffer))) = {100 + rank};
  ncclCommWindowRegister(comm, buffer, sizeof(Buffer), &window, NCCL_WIN_GIN_ONLY);
  ncclDevCommRequirements needs = NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER;
  needs.ginConnectionType = NCCL_GIN_CONNECTION_FULL;
  needs.ginVaSignalsRequired = false;
  needs.ginSignalCount = 2;
  needs.ginQueueDepth = 8;
  ncclDevComm device_comm;
  ncclDevCommCreate(comm, &needs, &device_comm);

  void* parameters[] = {&device_comm, &window, &buffer};
  for (Grid* grid = launch(*find_kernel("ranks.cu", "exchange"), 1, ranks, parameters); !advance(grid);) {}
  printf("rank %d is done\n", rank);
}

int main(int, char** arguments) {
  const int ranks = atoi(arguments[1]);
  for (int rank = 0; rank < ranks; rank++) {
    if (fork() == 0) return alarm(60), run_rank(rank, ranks), 0;
  }
  for (int status; wait(&status) > 0;) REQUIRE(status == 0);
}
