// Forward substitution by a team of DOWN warps, for WARP_N right-hand sides. Each warp owns WARP_M
// rows. It subtracts the share of the blocks above as they get solved, on the tensor cores, and
// then solves its diagonal block with one lane for each column. What lies past the last row or
// column is never written, and reaches no element of b.
#define X_PITCH (WARP_N + 5)
#define DIAGONAL_PITCH (WARP_M + 16 / sizeof(value))
local value unknowns[WARPS][WARP_M * X_PITCH];
// By columns.
local value diagonals[WARPS][WARP_M * DIAGONAL_PITCH] __attribute__((aligned(16)));
// 1 / a[i][i] = inverses[i] * scales[i], where neither factor overflows.
local value inverses[WARPS][WARP_M] __attribute__((aligned(16)));
local real scales[WARPS][WARP_M] __attribute__((aligned(16)));

const int warp = uniform_of_warp(get_local_id(0) / 32), lane = get_local_id(0) % 32;
const int level = warp % DOWN, top = level * WARP_M, rows = min(WARP_M, m - top);
uint team = (uint)get_group_id(0) * (WARPS / DOWN) + warp / DOWN;
const uint item = divide(&team, teams_per_item);
if (item >= batch || rows <= 0) return;
const long left = (long)team * WARP_N;
const int columns = min((long)WARP_N, n - left);
global const value* own_a = a + A_START(item) + A_INDEX(top, 0);
global value* own_b = b + B_START(item) + B_INDEX(top, left);
local value* own = unknowns[warp];
local value* diagonal = diagonals[warp];

// Visits a block's elements, with the lanes along the axis that is closer in memory. Element (i, j)
// is `near` in local memory and `far` in the matrix x, and `depth` is i - j.
#define EACH_ELEMENT(x, first_far, first_near, row_pitch, column_pitch, width, columns, statement)  \
  {                                                                                                 \
    const bool by_rows = abs(x##_column_stride) < abs(x##_row_stride);                              \
    const int i = by_rows ? lane / width : lane % WARP_M, down = by_rows ? 32 / width : 0;          \
    const int j = by_rows ? lane % width : lane / WARP_M, across = by_rows ? 0 : 32 / WARP_M;       \
    const int count = i >= rows || j >= columns ? 0                                                 \
                      : by_rows ? (uint)(rows - 1 - i) / (32 / width) + 1                           \
                                : (uint)(columns - 1 - j) / (32 / WARP_M) + 1;                      \
    global value* far = (global value*)first_far + i * x##_row_stride + j * x##_column_stride;      \
    local value* near = first_near + i * row_pitch + j * column_pitch;                              \
    const long far_step = down * x##_row_stride + across * x##_column_stride;                       \
    int depth = i - j;                                                                              \
    _Pragma("unroll 1") for (int remaining = count; remaining > 0; remaining -= 8) UNROLLED(e, 8) { \
      if (e < remaining) statement;                                                                 \
      far += far_step, near += down * row_pitch + across * column_pitch, depth += down - across;    \
    }                                                                                               \
  }
#define EACH_UNKNOWN(statement) EACH_ELEMENT(b, own_b, own, X_PITCH, 1, WARP_N, columns, statement)
#define COPY copy_async(near, far, sizeof(value), sizeof(value))
EACH_UNKNOWN(COPY)
global const value* corner = own_a + A_INDEX(0, top);
EACH_ELEMENT(a, corner, diagonal, 1, (int)DIAGONAL_PITCH, WARP_M, rows, if (depth > 0) COPY)
commit_copies();

#if DOWN > 1
const int g = lane / 4, t = lane % 4;
global const value* lines[2 * FRAGMENTS_M];
UNROLLED(i, 2 * FRAGMENTS_M) lines[i] = own_a + A_INDEX(min(8 * i + g, rows - 1), t);
term factors[WARP_M / 8][FRAGMENTS_M][4];
#define LOAD_FACTORS(above, slice)          \
  UNROLLED(i, FRAGMENTS_M) UNROLLED(e, 4) { \
    factors[slice][i][e] = lines[2 * i + e % 2][A_INDEX(0, (above) * WARP_M + slice * 8 + e / 2 * 4)]; \
  }
if (level > 0) UNROLLED(slice, WARP_M / 8) LOAD_FACTORS(0, slice)
#endif

if (lane < WARP_M) {
  const value element = has_unit_diagonal || lane >= rows ? ONE : corner[A_INDEX(lane, lane)];
  scales[warp][lane] = scale_for_inverse(element);
  inverses[warp][lane] = inverse(element * scale_for_inverse(element));
}
await_copies(0);
// A conjugated triangle is the plain one between conjugates of b and of the solution.
const bool is_scaled = !IS_ONE(alpha);
if (is_scaled || a_sign < 0) EACH_UNKNOWN(*near = CONJUGATE_IF(a_sign, is_scaled ? MUL(alpha, *near) : *near))
sync_warp();

#if DOWN > 1
if (level > 0) {
  Sums sums[FRAGMENTS_M][FRAGMENTS_N];
  clear_sums(sums);
#pragma unroll 1
  for (int above = 0; above < level; ++above) {
    sync_running_warps();
    local const value* solved = unknowns[warp - level + above] + t * X_PITCH + g;
    UNROLLED(slice, WARP_M / 8) {
      term x[FRAGMENTS_N][2];
      UNROLLED(j, FRAGMENTS_N) UNROLLED(e, 2) x[j][e] = solved[(8 * slice + 4 * e) * X_PITCH + 8 * j];
      multiply_fragments(sums, factors[slice], x, 1, 1);
    }
    if (above + 1 < level) UNROLLED(slice, WARP_M / 8) LOAD_FACTORS(above + 1, slice)
  }
  UNROLLED(i, 2 * FRAGMENTS_M) UNROLLED(j, 2 * FRAGMENTS_N) {
    own[(8 * i + g) * X_PITCH + j / 2 * 8 + 2 * t + j % 2] -= FRAGMENT(i, j);
  }
  sync_warp();
}
#endif

if (lane < WARP_N) {
  value x[WARP_M];
  UNROLLED(band, WARP_M / 8) if (8 * band < rows) {
    UNROLLED(i, 8) x[8 * band + i] = own[(8 * band + i) * X_PITCH + lane];
    UNROLLED(p, WARP_M) {
      if (p / 8 == band) x[p] = MUL(x[p], inverses[warp][p]) * scales[warp][p];
      UNROLLED(i, 8) {
        const int row = 8 * band + i;
        if (row > p) x[row] = MAD(-diagonal[p * DIAGONAL_PITCH + row], x[p], x[row]);
      }
    }
    UNROLLED(i, 8) own[(8 * band + i) * X_PITCH + lane] = x[8 * band + i];
  }
}
sync_warp();
if (DOWN > 1) sync_running_warps();
EACH_UNKNOWN(*far = CONJUGATE_IF(a_sign, *near))
