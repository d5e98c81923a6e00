
// The largest real part, and where it first occurs.
typedef struct {
  long index;
  R key;
} State;
State state_of(R key, long index) {
  State state;
  state.index = index;
  state.key = key;
  return state;
}
#define EMPTY state_of(-INFINITY, LONG_MAX)
State join(State a, State b) {
  const bool second = b.key > a.key || (b.key == a.key && b.index < a.index);
  return state_of(second ? b.key : a.key, second ? b.index : a.index);
}
// A scan from the left never leaves a leading NaN, and never stops at a later one.
State term_of(T value, long index) {
  const R key = real_part(value);
  return state_of(isnan(key) ? (index == 0 ? INFINITY : -INFINITY) : key, index);
}
#define result_of(state) ((state).index == LONG_MAX ? 0 : (state).index)
