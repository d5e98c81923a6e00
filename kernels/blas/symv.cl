// A work-group reads one square tile of the triangle once, and multiplies by both it and its mirror
// image. Row p of `partial` gets the terms from part p of x.
#define LANES 32
#define WARPS (GROUP / LANES)
#define POSITIONS (TILE / LANES)
#define LINES (LANES / WARPS)
local T shared[WARPS * TILE > LANES * (LANES + 1) ? WARPS * TILE : LANES * (LANES + 1)];
local T line_factors[TILE], line_sums[TILE];
const int id = get_local_id(0), lane = id % LANES, warp = id / LANES;

// Two rows of the triangle of tiles, a long and a short one, make one row of the grid.
const uint grid_rows = (tiles + 1) / 2, grid_columns = tiles | 1;
const uint grid_row = (uint)get_group_id(0) / grid_columns % grid_rows;
const uint grid_column = (uint)get_group_id(0) % grid_columns;
const long item = (uint)get_group_id(0) / grid_columns / grid_rows;
const uint long_row = tiles - 1 - grid_row;
const uint high = grid_column <= long_row ? long_row : grid_columns - long_row - 2;
const uint low = grid_column <= long_row ? grid_column : grid_column - long_row - 1;
const long first_position = (long)(leading ? low : high) * TILE;
const long first_line = (long)(leading ? high : low) * TILE;
const bool whole = low != high && (high + 1L) * TILE <= n;
const long a_first = a_start(item) + first_position + lane, x_first = x_start(item);

Fetched elements[LINES][POSITIONS];
#define FETCH_LINES(section, is_stored)                                                               \
  UNROLLED(l, LINES) UNROLLED(p, POSITIONS) {                                                         \
    const long line = first_line + (section) + warp * LINES + l, position = first_position + lane + p * LANES; \
    elements[l][p] = a_fetch(a_first + a_line(line) + p * LANES, is_stored);                          \
  }
#define FETCH_SECTION(section)                                                                    \
  if (whole) {                                                                                    \
    FETCH_LINES(section, true)                                                                    \
  } else {                                                                                        \
    FETCH_LINES(section, leading ? position < line && line < n : line < position && position < n) \
  }
FETCH_SECTION(0)

T factors[POSITIONS], sums[POSITIONS];
UNROLLED(p, POSITIONS) {
  const long position = first_position + lane + p * LANES;
  factors[p] = position < n ? x_load(x_first + position * x_step) : (T)0;
  sums[p] = 0;
}
if (id < TILE) line_factors[id] = first_line + id < n ? x_load(x_first + (first_line + id) * x_step) : (T)0;
barrier(CLK_LOCAL_MEM_FENCE);

const int lines = min(n - first_line, (long)TILE);
for (int section = 0; section < lines; section += LANES) {
  UNROLLED(l, LINES) {
    const T factor = line_factors[section + warp * LINES + l];
    T sum = 0;
    UNROLLED(p, POSITIONS) {
      const T element = value_of(elements[l][p]);
      sums[p] = multiply_add(conjugate_if(CONJUGATED_FORMS & 1, element), factor, sums[p]);
      sum = multiply_add(conjugate_if(CONJUGATED_FORMS & 2, element), factors[p], sum);
    }
    shared[(warp * LINES + l) * (LANES + 1) + lane] = sum;
  }
  // These loads are in flight while the lines' sums are gathered.
  if (section + LANES < lines) {
    FETCH_SECTION(section + LANES)
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < LANES) {
    T sum = 0;
    for (int other = 0; other < LANES; ++other) sum += shared[id * (LANES + 1) + other];
    line_sums[section + id] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

UNROLLED(p, POSITIONS) shared[warp * TILE + p * LANES + lane] = sums[p];
barrier(CLK_LOCAL_MEM_FENCE);
if (id >= TILE) return;
const long position = first_position + id, line = first_line + id;
T sum = 0;
for (int other = 0; other < WARPS; ++other) sum += shared[other * TILE + id];
if (low != high && line < n) {
  partial_store(partial_start(item) + first_position / TILE * n + line, line_sums[id]);
}
if (position >= n) return;
if (low == high) {
  const T diagonal = made_real_if(CONJUGATED_FORMS != 0, a_load(a_start(item) + a_line(line) + line));
  sum += multiply_add(diagonal, line_factors[id], line_sums[id]);
}
partial_store(partial_start(item) + first_line / TILE * n + position, sum);
