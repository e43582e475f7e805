// This file implements the heap of memory.h, and the log.

#include "memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdarg>
#include <set>
#include <string>

constexpr size_t kPageBytes = 4096;

// This is the start of the heap. Block sizes are powers of two.
struct Header {
  pthread_mutex_t mutex;
  size_t used;
  // There is a linked list of free blocks for each power of two.
  void* free_lists[64];
  Roots roots;
};
static_assert(sizeof(Header) <= kPageBytes);

bool is_heap_shared() { return getenv("FAKE_DIR") != nullptr; }

static std::string path_in_fake_dir(const char* name) { return getenv("FAKE_DIR") + std::string("/") + name; }

static void map_at(uint64_t address, int protection, int flags, int file) {
  void* start = reinterpret_cast<void*>(address);
  REQUIRE(mmap(start, kHeapBytes, protection, flags | MAP_FIXED_NOREPLACE | MAP_NORESERVE, file, 0) == start);
  madvise(start, kHeapBytes, MADV_RANDOM);
  madvise(start, kHeapBytes, MADV_DONTDUMP);
}

static void initialise_once(Header* header) {
  if (header->used != 0) return;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&header->mutex, &attributes);
  header->used = kPageBytes;
  new (&header->roots) Roots;
}

static Header* map_heap() {
  auto* header = reinterpret_cast<Header*>(kHeapStart);
  map_at(kHeapStart + kHeapBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  if (!is_heap_shared()) {
    map_at(kHeapStart, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    initialise_once(header);
    return header;
  }
  // The file is sparse.
  const int file = open(path_in_fake_dir("memory").c_str(), O_RDWR | O_CREAT, 0600);
  REQUIRE(flock(file, LOCK_EX) == 0 && ftruncate(file, kHeapBytes) == 0);
  map_at(kHeapStart, PROT_READ | PROT_WRITE, MAP_SHARED, file);
  initialise_once(header);
  flock(file, LOCK_UN);
  return header;
}

static Header& header() {
  static Header* const mapped = map_heap();
  return *mapped;
}

Lock::Lock() { pthread_mutex_lock(&header().mutex); }
Lock::~Lock() { pthread_mutex_unlock(&header().mutex); }
Roots& roots() { return header().roots; }

static int log2_block_size(size_t size) { return size <= 128 ? 7 : 64 - __builtin_clzll(size - 1); }

void* heap_allocate(size_t size) {
  Lock lock;
  void*& free_list = header().free_lists[log2_block_size(size)];
  if (void* block = free_list) {
    free_list = *static_cast<void**>(block);
    return block;
  }
  const size_t block_size = size_t{1} << log2_block_size(size);
  const size_t alignment = std::min(block_size, kPageBytes);
  const size_t offset = (header().used + alignment - 1) / alignment * alignment;
  header().used = offset + block_size;
  REQUIRE(header().used <= kHeapBytes);
  return reinterpret_cast<void*>(kHeapStart + offset);
}

void heap_free(void* start, size_t size) {
  Lock lock;
  void*& free_list = header().free_lists[log2_block_size(size)];
  *static_cast<void**>(start) = free_list;
  free_list = start;
}

// Each allocation has pages of its own, because UCX remembers a memory type for each page.
static size_t reserved_bytes(size_t size) { return std::max(size, kPageBytes); }

uint64_t allocate(size_t size, MemoryKind kind) {
  Lock lock;
  REQUIRE(size > 0);
  // A real GPU does not zero new memory either.
  uint64_t address = uint64_t(memset(heap_allocate(reserved_bytes(size)), 0xa5, size));
  const bool cpu_has_access = kind == MemoryKind::Managed || getenv("FAKE_OPEN");
  if (!cpu_has_access) address += kHeapBytes;
  roots().allocations.emplace(address, Allocation{address, size, kind, current_gpu(), getpid()});
  return address;
}

void release(uint64_t address) {
  Lock lock;
  const Allocation allocation = allocation_at(address);
  REQUIRE(current_gpu() >= 0 && allocation.process == getpid() && allocation.importers == 0);
  roots().allocations.erase(address);
  heap_free(on_cpu(address), reserved_bytes(allocation.size));
}

Allocation& allocation_at(uint64_t address) {
  Lock lock;
  REQUIRE(roots().allocations.count(address));
  return roots().allocations[address];
}

Allocation allocation_containing(uint64_t address) {
  Lock lock;
  const auto next = roots().allocations.upper_bound(address);
  if (next == roots().allocations.begin()) return {};
  const Allocation& allocation = std::prev(next)->second;
  return address < allocation.address + allocation.size ? allocation : Allocation{};
}

char* checked_range(uint64_t address, size_t size) {
  // An empty range may lie at the very end of its allocation.
  if (size == 0) return on_cpu(address);
  const Allocation allocation = allocation_containing(address);
  REQUIRE(current_gpu() >= 0 && address + size <= allocation.address + allocation.size);
  return on_cpu(address);
}

size_t allocated_device_bytes() {
  Lock lock;
  size_t bytes = 0;
  for (const auto& [address, allocation] : roots().allocations) {
    if (allocation.gpu == current_gpu() && allocation.kind == MemoryKind::Device) bytes += allocation.size;
  }
  return bytes;
}

std::vector<uint64_t> translate_parameter(const void* parameter, size_t size) {
  std::vector<uint64_t> words((size + 7) / 8);
  memcpy(words.data(), parameter, size);
  for (uint64_t& word : words) word = uint64_t(on_cpu(word));
  return words;
}

void log_once(const char* format, ...) {
  if (!getenv("FAKE_LOG") && !getenv("FAKE_DIR")) return;
  char line[1024];
  va_list values;
  va_start(values, format);
  vsnprintf(line, sizeof line, format, values);
  va_end(values);

  Lock lock;
  static auto& written = *new std::set<std::string>;
  if (!written.insert(line).second) return;
  const std::string path = getenv("FAKE_LOG") ? getenv("FAKE_LOG") : path_in_fake_dir("log");
  FILE* log = fopen(path.c_str(), "a");
  fprintf(log, "%s\n", line);
  fclose(log);
}
