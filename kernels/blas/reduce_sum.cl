
typedef T State;
#define EMPTY ((T)0)
State join(State a, State b) { return a + b; }
State term_of(T value, long index) { return value; }
#define result_of(state) (state)
