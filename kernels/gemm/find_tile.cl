// Numbers the tiles of a batch of products.

typedef struct {
  uint rows, columns;
  Divisor per_item, per_part, per_band, last_band_rows;
  long k, part_length;
  // Ranges of column - row: where the factors are not zero, and where c is stored.
  long a_low, a_high, b_low, b_high, c_low, c_high;
} Tiling;

typedef struct {
  uint item;
  int part, row, column;
  // The terms to sum. The first is a multiple of TILE_K.
  long k_begin, k_end;
  int steps;
  bool is_stored;
} Tile;

INLINE Tile find_tile(const Tiling tiling, uint index) {
  Tile tile = {0, 0, 0, 0, 0, tiling.k, 0, true};
  tile.item = divide(&index, tiling.per_item);
  if (tiling.per_item.value > 1) {
    tile.part = divide(&index, tiling.per_part);
    tile.k_begin = tile.part * tiling.part_length;
    tile.k_end = min(tiling.k, tile.k_begin + tiling.part_length);
    // The tiles with the most terms go first.
    if (HAS_TRIANGLE && (tiling.a_high < tiling.k || tiling.b_low > -tiling.k)) {
      index = tiling.per_part.value - 1 - index;
    }
    const uint first_row = divide(&index, tiling.per_band) * BAND_ROWS;
    if (first_row + BAND_ROWS < tiling.rows) {
      tile.column = index / BAND_ROWS * TILE_N;
      index %= BAND_ROWS;
    } else {
      tile.column = divide(&index, tiling.last_band_rows) * TILE_N;
    }
    tile.row = (first_row + index) * TILE_M;
  }
  if (HAS_TRIANGLE) {
    const long first = max(tile.row + tiling.a_low, tile.column - tiling.b_high);
    const long end = min(tile.row + TILE_M + tiling.a_high, tile.column + TILE_N - tiling.b_low);
    tile.k_begin = max(tile.k_begin, first & -TILE_K);
    tile.k_end = max(tile.k_begin, min(tile.k_end, end));
    tile.is_stored = tile.column + TILE_N - tile.row > tiling.c_low &&
                     tile.column - tile.row - TILE_M < tiling.c_high;
  }
  tile.steps = (ulong)(tile.k_end - tile.k_begin + TILE_K - 1) / TILE_K;
  return tile;
}
