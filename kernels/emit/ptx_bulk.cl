// Bulk copies, and the barriers in local memory that count arrivals and copied bytes.

PTX void init_mbarrier(local ulong* mbarrier, uint arrivals) {
  __asm__ volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(local_address(mbarrier)), "r"(arrivals) : "memory");
}
// Shows this work-item's writes to local memory to the copy engine and to wgmma.
PTX void fence_async_proxy() { __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
// Its writes to global memory too.
PTX void fence_all_async_proxies() { __asm__ volatile("fence.proxy.async;" ::: "memory"); }

PTX void arrive(local ulong* mbarrier) {
  __asm__ volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(local_address(mbarrier)) : "memory");
}
PTX void arrive_expecting(local ulong* mbarrier, uint bytes) {
  __asm__ volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(local_address(mbarrier)), "r"(bytes) : "memory");
}

// Waits a short while for the end of the phase with this parity.
PTX bool try_phase(local ulong* mbarrier, uint parity) {
  uint ended;
  __asm__ volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(ended) : "r"(local_address(mbarrier)), "r"(parity) : "memory");
  return ended;
}

// Fails the launch rather than hang the device. It takes many tries as well as some seconds, since
// the clock also runs while another process has the device.
PTX void await_phase(local ulong* mbarrier, uint parity) {
  __asm__ volatile(
      "{\n"
      ".reg .pred p;\n"
      ".reg .u32 tries, start, now;\n"
      "mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n"
      "@p bra DONE;\n"
      "mov.u32 tries, 0;\n"
      "mov.u32 start, %%clock_hi;\n"
      "AGAIN:\n"
      "mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n"
      "@p bra DONE;\n"
      "add.u32 tries, tries, 1;\n"
      "setp.lt.u32 p, tries, 1024;\n"
      "@p bra AGAIN;\n"
      "mov.u32 now, %%clock_hi;\n"
      "sub.u32 now, now, start;\n"
      "setp.lt.u32 p, now, 2;\n"
      "@p bra AGAIN;\n"
      "trap;\n"
      "DONE:\n"
      "}" ::"r"(local_address(mbarrier)), "r"(parity) : "memory");
}

PTX void copy_bulk(local void* to, global const void* from, uint bytes, local ulong* mbarrier) {
  __asm__ volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
               ::"r"(local_address(to)), "l"(from), "r"(bytes), "r"(local_address(mbarrier)) : "memory");
}
