// Counters of finished tiles, by which one pass of a chain waits for another.

static inline void await_tiles(global uint* done, uint count) {
  if (get_local_id(0) == 0) {
    for (uint tries = 0;; ++tries) {
      uint seen;
      __asm__ volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(done) : "memory");
      if (seen == count) break;
      // After some seconds, fail the launch rather than hang the device.
      if (tries == 1 << 22) __asm__ volatile("trap;");
      __asm__ volatile("nanosleep.u32 100;");
    }
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
}

static inline void count_tile(global uint* done) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    __asm__ volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(done) : "memory");
  }
}
