// Accesses that tell NVIDIA's last-level cache what to keep.
#if REAL_BITS == 64
#define PTX_PAIR "v2.f64"
#define PTX_REAL "d"
#else
#define PTX_PAIR "v2.f32"
#define PTX_REAL "f"
#endif

static inline real2 load_once(global const real2* from) {
  real x, y;
  __asm__ volatile("ld.global.cs." PTX_PAIR " {%0, %1}, [%2];" : "=" PTX_REAL(x), "=" PTX_REAL(y) : "l"(from));
  return (real2)(x, y);
}

static inline void store_once(global real2* to, real2 value) {
  __asm__ volatile("st.global.cs." PTX_PAIR " [%2], {%0, %1};" ::PTX_REAL(value.x), PTX_REAL(value.y), "l"(to));
}

static inline void fetch_ahead(global const void* from) {
  __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(from));
}
