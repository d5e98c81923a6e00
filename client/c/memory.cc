#include "client/c/memory.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

namespace kiln::c {
namespace {

// Addresses reserved past an allocation, so that a pointer a little beyond it is refused.
constexpr size_t kMargin = size_t{1} << 20;
constexpr size_t kMaxBytes = size_t{1} << 46;

struct Allocations {
  std::mutex mutex;
  std::map<const void*, Location> device;
  std::map<const void*, SharedArray<std::byte>> host;
};

Allocations& All() {
  static Allocations& all = []() -> Allocations& {
    const auto unlock = [] { All().mutex.unlock(); };
    pthread_atfork([] { All().mutex.lock(); }, unlock, unlock);
    return *new Allocations;
  }();
  return all;
}

thread_local int current_device = 0;

// Removes an allocation, which is then freed outside the lock.
template <typename Map>
auto Take(Map& allocations, const void* pointer) {
  const std::scoped_lock lock(All().mutex);
  auto node = allocations.extract(pointer);
  Require(!node.empty(), "pointer", "is not the start of a live allocation of this kind");
  return std::move(node.mapped());
}

}  // namespace

Location Locate(const void* pointer) {
  const std::scoped_lock lock(All().mutex);
  auto found = All().device.upper_bound(pointer);
  if (found == All().device.begin()) return {};
  --found;
  const size_t byte =
      reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(found->first);
  if (byte >= found->second.buffer.size_bytes() + kMargin) return {};
  return {found->second.buffer, static_cast<int64_t>(byte), found->second.device};
}

ArrayRef OperandAt(const void* pointer, Type type, const char* parameter) {
  if (pointer == nullptr) return {};
  const auto [buffer, byte, device] = Locate(pointer);
  Require(static_cast<bool>(buffer), parameter, "is not a pointer into memory from kilnMalloc");
  Require(byte % SizeOf(type) == 0, parameter, "is not aligned to its element type");
  return {buffer, byte / SizeOf(type)};
}

KILN_API kilnError_t kilnGetDeviceCount(int* count) {
  return Guard([&] { Deref(count, "count") = static_cast<int>(Connection().Devices().size()); });
}

KILN_API kilnError_t kilnSetDevice(int device) {
  return Guard([&] {
    Require(device >= 0 && device < std::ssize(Connection().Devices()), "device",
            "the daemon has no such device");
    current_device = device;
  });
}

KILN_API kilnError_t kilnGetDevice(int* device) {
  return Guard([&] { Deref(device, "device") = current_device; });
}

KILN_API kilnError_t kilnDeviceSynchronize() {
  return Guard([] { Connection().Synchronize(); });
}

KILN_API kilnError_t kilnMalloc(void** pointer, size_t bytes) {
  return Guard([&] {
    Deref(pointer, "pointer") = nullptr;
    if (bytes == 0) return;
    if (bytes > kMaxBytes) throw Error(Code::kResourceExhausted, "bytes: more than any device has");
    Buffer buffer = Connection().Allocate(static_cast<int64_t>(bytes), current_device);
    void* start = mmap(nullptr, buffer.size_bytes() + kMargin, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    const std::scoped_lock lock(All().mutex);
    All().device.emplace(start, Location{std::move(buffer), 0, current_device});
    *pointer = start;
  });
}

KILN_API kilnError_t kilnFree(void* pointer) {
  return Guard([&] {
    if (pointer != nullptr)
      munmap(pointer, Take(All().device, pointer).buffer.size_bytes() + kMargin);
  });
}

KILN_API kilnError_t kilnMallocHost(void** pointer, size_t bytes) {
  return Guard([&] {
    Deref(pointer, "pointer") = nullptr;
    if (bytes == 0) return;
    const SharedArray<std::byte> array = Connection().AllocateShared<std::byte>(bytes);
    const std::scoped_lock lock(All().mutex);
    All().host.emplace(array.data(), array);
    *pointer = array.data();
  });
}

KILN_API kilnError_t kilnFreeHost(void* pointer) {
  return Guard([&] {
    if (pointer != nullptr) Take(All().host, pointer);
  });
}

}  // namespace kiln::c
