// Copies of boxes out of a stack of matrices with 16-bit elements. OpenCL hides device addresses
// from the host, so a kernel makes its own tensor maps.
#define TENSOR_MAP_WORDS 32
#define SET_FIELD(field, rest, operand) \
  __asm__ volatile(SM_90A "tensormap.replace.tile." field ".shared::cta.b1024." rest ";\n" ::"r"(local_address(draft)), operand : "memory")

// A whole warp calls this. A box is `box_lines` lines of 64 elements, swizzled in units of 128
// bytes, with zeros for what lies outside. `map` and `draft` are aligned to 128 bytes.
PTX void make_tensor_map(global uint* map, local uint* draft, global const void* start, uint length,
                         uint lines, uint items, ulong line_bytes, ulong item_bytes, uint box_lines) {
  draft[get_local_id(0) % 32] = 0;
  sync_warp();
  if (get_local_id(0) % 32 == 0) {
    SET_FIELD("global_address", "b64 [%0], %1", "l"(start));
    SET_FIELD("rank", "b32 [%0], %1", "n"(2));
    SET_FIELD("box_dim", "b32 [%0], 0, %1", "r"(64));
    SET_FIELD("box_dim", "b32 [%0], 1, %1", "r"(box_lines));
    SET_FIELD("box_dim", "b32 [%0], 2, %1", "r"(1));
    SET_FIELD("global_dim", "b32 [%0], 0, %1", "r"(length));
    SET_FIELD("global_dim", "b32 [%0], 1, %1", "r"(lines));
    SET_FIELD("global_dim", "b32 [%0], 2, %1", "r"(items));
    SET_FIELD("global_stride", "b64 [%0], 0, %1", "l"(line_bytes));
    SET_FIELD("global_stride", "b64 [%0], 1, %1", "l"(item_bytes));
    SET_FIELD("element_stride", "b32 [%0], 0, %1", "r"(1));
    SET_FIELD("element_stride", "b32 [%0], 1, %1", "r"(1));
    SET_FIELD("element_stride", "b32 [%0], 2, %1", "r"(1));
    SET_FIELD("elemtype", "b32 [%0], %1", "n"(1));
    SET_FIELD("interleave_layout", "b32 [%0], %1", "n"(0));
    SET_FIELD("swizzle_mode", "b32 [%0], %1", "n"(3));
    SET_FIELD("fill_mode", "b32 [%0], %1", "n"(0));
  }
  sync_warp();
  __asm__ volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
               ::"l"(map), "r"(local_address(draft)) : "memory");
}

// Comes between making a map and using it.
PTX void acquire_tensor_map(global const uint* map) {
  __asm__ volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;\n"
               "cp.async.bulk.commit_group;\n"
               "cp.async.bulk.wait_group.read 0;\n"
               "bar.warp.sync -1;" ::"l"(map) : "memory");
}

// `to` is aligned to 1024 bytes.
PTX void copy_box(local void* to, global const uint* map, int position, int line, int item, local ulong* mbarrier) {
  __asm__ volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];"
               ::"r"(local_address(to)), "l"(map), "r"(position), "r"(line), "r"(item), "r"(local_address(mbarrier)) : "memory");
}
