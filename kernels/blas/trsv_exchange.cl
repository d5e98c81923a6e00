
// What trsv_warps.cl needs to divide, and to pass values among lanes and work-groups.
#define PARTS (COMPLEX + 1)

PTX uint bits_between(long begin, long end) {
  return ((1UL << clamp(end, 0L, 32L)) - 1) & ~((1UL << clamp(begin, 0L, 32L)) - 1);
}

// The sum of the two has twice the precision, so a quotient that T can hold comes out exact.
typedef struct { T rough, rest; } Inverse;
PTX Inverse inverse_of(T pivot) {
  const T rough = divide(from_real(1), pivot);
  const Inverse inverse = {rough, times(multiply_add(-pivot, rough, from_real(1)), rough)};
  return inverse;
}
PTX T times_inverse(T value, Inverse inverse) {
#if COMPLEX
  return multiply_add(value, inverse.rough, times(value, inverse.rest));
#else
  return fma(value, inverse.rough, value * inverse.rest);
#endif
}

PTX T of_lane(T value, int lane) {
  union { T value; uint words[sizeof(T) / 4]; } both = {value};
  UNROLLED(word, sizeof(T) / 4) both.words[word] = bits_of_lane(both.words[word], lane);
  return both.value;
}

PTX int acquire(local int* count) {
  int value;
  __asm__ volatile("ld.acquire.cta.shared.s32 %0, [%1];" : "=r"(value) : "r"(local_address(count)) : "memory");
  return value;
}
PTX void release(local int* count, int value) {
  __asm__ volatile("st.release.cta.shared.s32 [%0], %1;" ::"r"(local_address(count)), "r"(value) : "memory");
}

// A real number is posted as its complement in a Word that was zero, and so is its own signal.
// The one NaN whose complement is zero becomes another.
typedef union { T value; Word words[PARTS]; } Posted;
PTX void publish(global volatile Word* post, T value) {
  const Posted posted = {value};
  UNROLLED(part, PARTS) post[part] = max(~posted.words[part], (Word)1);
}
PTX Posted peek(global volatile Word* post) {
  Posted posted;
  UNROLLED(part, PARTS) posted.words[part] = post[part];
  return posted;
}
PTX T await_post(global volatile Word* post, Posted seen, bool is_urgent) {
  for (uint tries = 0; seen.words[0] == 0 || seen.words[PARTS - 1] == 0; ++tries) {
    // After some seconds, fail the launch rather than hang the device.
    if (tries == 1 << 24) __asm__ volatile("trap;");
    if (!is_urgent) __asm__ volatile("nanosleep.u32 200;");
    seen = peek(post);
  }
  UNROLLED(part, PARTS) seen.words[part] = ~seen.words[part];
  return seen.value;
}
