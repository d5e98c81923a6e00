// Substitution in blocks of 32 steps, with a warp for each block and a lane for each row. The warp
// takes off the share of the blocks before as they get solved, and then solves its own. Step s is
// row s, or row n - 1 - s of an upper triangle.
//
// A work-group takes `group_blocks` blocks, and passes their unknowns on in a ring in local memory.
// Those of earlier groups come from `published`, and those of earlier launches from x.
#define ROW(step) (forward ? (step) : n - 1 - (step))
// The unknowns that each lane works out for itself, between two exchanges.
#define RUN 4
#define TILES_AHEAD 4
// A long row has to keep up with the substitution, where the registers hold two tiles.
#define FETCHES_EARLY (ACROSS_GROUPS && sizeof(T) <= 8)
// By columns, and negated.
local T diagonals[WARPS][32][33];
#if BY_ROWS
local T turned[WARPS][32][33];
#endif
local T ring[RING][32] __attribute__((aligned(16)));
local T earlier[WARPS][32] __attribute__((aligned(16)));
local Inverse inverses[WARPS][32];
local int solved_blocks;

const int warp = uniform_of_warp(get_local_id(0) / 32), lane = get_local_id(0) % 32;
// A group waits only for groups with lower numbers, which have started before it.
const long item = (uint)get_group_id(0) % (uint)batch;
const long first_own = first_block + (long)((uint)get_group_id(0) / (uint)batch) * group_blocks;
const long end_own = min(first_own + group_blocks, (n + 31) / 32);
const long a_first = a_start(item), x_first = x_start(item);
const long bend = a_line(2L) - 2 * a_line(1L);
if (get_local_id(0) == 0) solved_blocks = 0;
barrier(CLK_LOCAL_MEM_FENCE);

for (long block = first_own + warp; block < end_own; block += WARPS) {
  const long top = block * 32, row = ROW(top + lane);
  const int size = min(n - top, 32L);
  // A conjugated triangle is the plain one between the conjugates of x and of the solution.
  T value = lane < size ? conjugate_if(conjugated, x_load(x_first + row * x_step)) : (T)0;
  const T pivot = unit_diagonal || lane >= size ? from_real(1) : a_load(a_first + a_line(row) + row);
  bool has_inverses;

  // The lanes lie along the lines in memory. Bit u of `stored` says that line u has an element for
  // this lane.
  Fetched fetched[32];
#define FETCH_TILE(left)                                                                                    \
  {                                                                                                         \
    const long depth = top - (left), line = BY_ROWS ? top : (left), position = (BY_ROWS ? (left) : top) + lane; \
    long index = a_first + a_line(ROW(line)) + ROW(position), jump = a_line(ROW(line + 1)) - a_line(ROW(line)); \
    if (size == 32 && depth > 0 && depth + 31 <= reach) {                                                   \
      UNROLLED(u, 32) fetched[u] = a_fetch(index, true), index += jump, jump += bend;                       \
    } else {                                                                                                \
      const uint stored = BY_ROWS ? bits_between(lane - depth + 1, min(lane - depth + reach + 1, (long)size)) \
                                  : bits_between(lane + depth - reach, lane < size ? lane + depth : 0);     \
      UNROLLED(u, 32) fetched[u] = a_fetch(index, stored >> u & 1), index += jump, jump += bend;            \
    }                                                                                                       \
  }

  // The diagonal tile comes first, since nothing must delay it later.
  const long first_source = max(top - reach, 0L) / 32;
  if (FETCHES_EARLY) FETCH_TILE(top)
#pragma unroll 1
  for (long source = first_source - 1; source < block; ++source) {
    const bool is_diagonal = source < first_source;
    const long left = is_diagonal ? top : source * 32;
#if ACROSS_GROUPS
    global volatile Word* post = (global volatile Word*)(published + item * n + left + lane);
    Posted posted;
    if (!is_diagonal && source < first_own) posted = peek(post);
    const long ahead = left + 32 * TILES_AHEAD;
    if (ahead < top && size == 32) {
      global const Element* first = a + a_first + a_line(ROW((BY_ROWS ? top : ahead) + lane)) +
                                    ROW((BY_ROWS ? ahead : top) + (forward ? 0 : 31));
      UNROLLED(part, (sizeof(Element) + 3) / 4) prefetch_to_cache(first + part * 128 / sizeof(Element));
      prefetch_to_cache(first + 31);
    }
#endif
    if (!FETCHES_EARLY) FETCH_TILE(left)
    T elements[32];
#if BY_ROWS
    sync_warp();
    UNROLLED(u, 32) turned[warp][u][lane] = value_of(fetched[u]);
    sync_warp();
    UNROLLED(u, 32) elements[u] = turned[warp][lane][u];
#else
    UNROLLED(u, 32) elements[u] = value_of(fetched[u]);
#endif
    if (FETCHES_EARLY && source + 1 < block) FETCH_TILE((source + 1) * 32)

    if (is_diagonal) {
      const Inverse inverse = inverse_of(pivot);
      has_inverses = !or_of_warp(!isnormal(size_of(inverse.rough)));
      inverses[warp][lane] = inverse;
      UNROLLED(u, 32) diagonals[warp][u][lane] = -elements[u];
      sync_warp();
      continue;
    }

    local const T* unknowns = ring[source % RING];
    if (source >= first_own) {
      while (acquire(&solved_blocks) <= (int)(source - first_own)) {}
    } else {
#if ACROSS_GROUPS
      const T unknown = await_post(post, posted, /*is_urgent=*/block - source <= 4 * WARPS);
#else
      const T unknown = conjugate_if(conjugated, x_load(x_first + ROW(left + lane) * x_step));
#endif
      sync_warp();
      earlier[warp][lane] = unknown;
      sync_warp();
      unknowns = earlier[warp];
    }
    T sums[4] = {0, 0, 0, 0};
    UNROLLED(u, 32) sums[u % 4] = multiply_add(elements[u], unknowns[u], sums[u % 4]);
    value -= (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  T solution = value;
#pragma unroll 2
  for (int first = 0; first < size; first += RUN) {
    T run[RUN];
    UNROLLED(e, RUN) run[e] = of_lane(solution, first + e);
    UNROLLED(e, RUN) {
      local const T* column = diagonals[warp][first + e];
      run[e] = times_inverse(run[e], inverses[warp][first + e]);
      UNROLLED(later, RUN) if (later > e) run[later] = multiply_add(column[first + later], run[e], run[later]);
      solution = multiply_add(column[lane], run[e], solution);
    }
  }
  solution = times_inverse(solution, inverses[warp][lane]);
  // Extreme pivots, infinities and NaNs need true division. A zero stays one, as in the reference.
  if (!has_inverses || or_of_warp(!isfinite(size_of(solution)))) {
    solution = value;
#pragma unroll 1
    for (int step = 0; step < size; ++step) {
      if (lane == step && !unit_diagonal && !equals(solution, 0)) solution = divide(solution, pivot);
      const T unknown = of_lane(solution, step);
      if (lane > step) solution = multiply_add(diagonals[warp][step][lane], unknown, solution);
    }
  }

  ring[block % RING][lane] = solution;
  sync_warp();
  if (lane == 0) release(&solved_blocks, block - first_own + 1);
  if (lane < size) {
#if ACROSS_GROUPS
    publish((global volatile Word*)(published + item * n + top + lane), solution);
#endif
    x_store(x_first + row * x_step, conjugate_if(conjugated, solution));
  }
}
