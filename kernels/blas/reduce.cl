// A work-group reduces `slots` items, each shared among `lanes` work-items, or else one of the
// `splits` parts of a long item. TERM gives the State of one element, and `join` merges two.
local State states[GROUP];
const int id = get_local_id(0);
const int lanes = 1 << lane_bits, lane = id & (lanes - 1);
const uint split = (uint)get_group_id(0) % splits;
const long item = (long)((uint)get_group_id(0) / splits) * (GROUP >> lane_bits) + (id >> lane_bits);

State state = EMPTY;
if (item < batch) {
  const long stride = (long)splits * lanes * UNROLL;
  long first = (long)split * lanes * UNROLL + lane;
  Loaded loaded[UNROLL];
  for (; first + (UNROLL - 1) * lanes < n; first += stride) {
    UNROLLED(u, UNROLL) loaded[u] = LOAD(first + u * lanes);
    UNROLLED(u, UNROLL) state = join(state, TERM(loaded[u], first + u * lanes));
  }
  if (first < n) {
    UNROLLED(u, UNROLL) loaded[u] = LOAD(min(first + u * lanes, n - 1));
    UNROLLED(u, UNROLL) if (first + u * lanes < n) state = join(state, TERM(loaded[u], first + u * lanes));
  }
}
states[id] = state;
barrier(CLK_LOCAL_MEM_FENCE);
for (int distance = lanes / 2; distance > 0; distance /= 2) {
  if (lane < distance) states[id] = join(states[id], states[id + distance]);
  barrier(CLK_LOCAL_MEM_FENCE);
}
if (lane == 0 && item < batch) {
  STORE(states[id]);
}
