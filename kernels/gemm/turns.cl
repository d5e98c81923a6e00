// Deals the stored tiles to work-groups that stay. The order turns around with each round, which
// evens out tiles of unequal length. A whole warp asks.
typedef struct {
  uint round;
  // The tiles that have been looked at, and the stored ones among them.
  uint seen, stored;
} Turns;

// False once no tile is left.
INLINE bool take_turn(Turns* turns, Tile* tile, const Tiling tiling, uint tiles) {
  const uint groups = get_num_groups(0), group = get_group_id(0), lane = get_local_id(0) % 32;
  uint index = turns->round * groups + (HAS_TRIANGLE && turns->round % 2 == 1 ? groups - 1 - group : group);
  ++turns->round;
  while (HAS_TRIANGLE) {
    if (turns->seen >= tiles) return false;
    const bool is_stored = turns->seen + lane < tiles && find_tile(tiling, turns->seen + lane).is_stored;
    const uint stored = or_of_warp((uint)is_stored << lane);
    if (index < turns->stored + popcount(stored)) {
      const bool is_own = is_stored && turns->stored + popcount(stored & ((1u << lane) - 1)) == index;
      index = turns->seen + or_of_warp(is_own ? lane : 0);
      break;
    }
    turns->seen += 32;
    turns->stored += popcount(stored);
  }
  // This comes before find_tile, or ptxas would not keep wgmma's descriptors in uniform registers.
  if (index >= tiles) return false;
  *tile = find_tile(tiling, index);
  return true;
}
