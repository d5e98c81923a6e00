// Asynchronous copies to local memory, exchanges within a warp, and conversions.
#define PTX static inline __attribute__((always_inline))

PTX uint local_address(local const void* pointer) { return (uint)(ulong)pointer; }

// Reads `valid` bytes and fills the rest of `bytes` (4, 8 or 16, a constant) with zeros.
PTX void copy_async(local void* to, global const void* from, const int bytes, int valid) {
  if (bytes == 16) {
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(local_address(to)), "l"(from), "r"(valid));
  } else if (bytes == 8) {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(local_address(to)), "l"(from), "r"(valid));
  } else {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(local_address(to)), "l"(from), "r"(valid));
  }
}
// The same for all of the bytes or none, in fewer instructions.
#define COPY_OR_ZERO(cache, bytes)                                                                     \
  __asm__ volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async." cache ".shared.global [%0], [%1], " \
                   #bytes ", p; }" ::"r"(local_address(to)), "l"(from), "r"((uint)is_valid))
PTX void copy_async_or_zero(local void* to, global const void* from, const int bytes, bool is_valid) {
  if (bytes == 16) COPY_OR_ZERO("cg", 16);
  if (bytes == 8) COPY_OR_ZERO("ca", 8);
  if (bytes == 4) COPY_OR_ZERO("ca", 4);
}
PTX void commit_copies() { __asm__ volatile("cp.async.commit_group;"); }
#define await_copies(groups_pending) __asm__ volatile("cp.async.wait_group %0;" ::"n"(groups_pending) : "memory")

// Sixteen bits or zero, in a register of their own. The compiler would pair up two ushort, and for
// that wait for both loads at once.
PTX uint load_narrow(global const ushort* from, bool is_valid) {
  uint bits = 0;
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.u16 %0, [%1]; }"
                   : "+r"(bits) : "l"(from), "r"((uint)is_valid));
  return bits;
}

PTX void prefetch_to_cache(global const void* at) { __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

PTX void sync_warp() { __asm__ volatile("bar.warp.sync -1;" ::: "memory"); }
// A barrier of the work-group's warps that have not returned, each of which may be at a place of its own.
PTX void sync_running_warps() { __asm__ volatile("barrier.sync 0;" ::: "memory"); }
PTX uint shuffle_xor(uint bits, int lanes) {
  __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(bits) : "r"(lanes));
  return bits;
}
PTX uint bits_of_lane(uint bits, int lane) {
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(bits) : "r"(lane));
  return bits;
}
// Lets the compiler keep a number that all lanes agree on in a uniform register.
PTX uint uniform_of_warp(uint bits) {
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(bits));
  return bits;
}
PTX uint or_of_warp(uint bits) {
  __asm__ volatile("redux.sync.or.b32 %0, %0, -1;" : "+r"(bits));
  return bits;
}
// Also a barrier.
PTX bool or_of_group(bool own) {
  uint any_is_set;
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p; }"
                   : "=r"(any_is_set) : "r"((uint)own) : "memory");
  return any_is_set;
}

// Two numbers rounded to nearest even, the first in the low half.
PTX uint narrow_pair_f16(float first, float second) {
  uint bits;
  __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
  return bits;
}
PTX uint narrow_pair_bf16(float first, float second) {
  uint bits;
  __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
  return bits;
}
