// Whether the packing kernel could split all the numbers of an item. Each of its work-groups leaves
// a byte, which is zero if it could. A whole warp asks, and remembers the last answer.
typedef struct { uint item; bool is_split; } Verdict;
#define NO_VERDICT {UINT_MAX, false}

INLINE bool is_split(Verdict* last, global const void* flags, int flags_per_item, uint item) {
  if (last->item != item) {
    global const uint4* own = (global const uint4*)flags + (long)item * (flags_per_item / 16);
    uint4 raised = 0;
#pragma unroll 4
    for (int first = 0; first < flags_per_item / 16; first += 32) {
      raised |= own[min(first + (int)get_local_id(0) % 32, flags_per_item / 16 - 1)];
    }
    last->item = item;
    last->is_split = or_of_warp(raised.x | raised.y | raised.z | raised.w) == 0;
  }
  return last->is_split;
}
