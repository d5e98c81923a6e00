// What surrounds wgmma, the asynchronous product of four warps.
#define begin_wgmma() __asm__ volatile(SM_90A "wgmma.fence.sync.aligned;\n" ::: "memory")
#define commit_wgmma() __asm__ volatile(SM_90A "wgmma.commit_group.sync.aligned;\n" ::: "memory")
#define await_wgmma(groups_pending) \
  __asm__ volatile(SM_90A "wgmma.wait_group.sync.aligned %0;\n" ::"n"(groups_pending) : "memory")
// Keeps the compiler from moving a use of this sum across the calls above.
#define pin(sum) __asm__ volatile("" : "+f"(sum)::"memory")

// Describes a factor in local memory. Adding n to x moves it by 16 * n bytes. The halves stay apart
// since ptxas 13.0 can crash on 64-bit arithmetic between two wgmma.
PTX uint2 describe_factor(local const void* start, uint leading_bytes, uint stride_bytes, bool is_swizzled) {
  return (uint2)((local_address(start) & 0x3ffff) / 16 | leading_bytes / 16 << 16,
                 stride_bytes / 16 | (uint)is_swizzled << 30);
}
