// A warp adds a * b to the 16 x 8 matrix d. With g = lane / 4 and t = lane % 4, a lane holds
//   d[e] = d(g + e / 2 * 8, 2 * t + e % 2)
//   a[e] = a(g + e % 2 * 8, t + e / 2 * 4)
//   b[e] = b(t + e * 4, g)
// where a pair of 16-bit terms counts as one.
#define MMA_OF_WORDS(name, shape_and_types)                                                   \
  PTX void name(float* d, const uint* a, const uint* b) {                                     \
    __asm__ volatile("mma.sync.aligned." shape_and_types                                          \
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"           \
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                             \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));         \
  }
MMA_OF_WORDS(mma_f16, "m16n8k16.row.col.f32.f16.f16.f32")
MMA_OF_WORDS(mma_bf16, "m16n8k16.row.col.f32.bf16.bf16.f32")
MMA_OF_WORDS(mma_tf32, "m16n8k8.row.col.f32.tf32.tf32.f32")

PTX uint round_to_tf32(float x) {
  uint bits;
  __asm__("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
  return bits;
}

// These two need compute capability 9.0.
PTX void mma_f64_k4(double* d, const double* a, const double* b) {
  __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
               " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
               : "d"(a[0]), "d"(a[1]), "d"(b[0]));
}
PTX void mma_f64_k8(double* d, const double* a, const double* b) {
  __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
               : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
}

// Loads four 8 x 8 matrices of 16-bit elements. Lane i names row i % 8 of matrix i / 8, and gets
// the elements (g, 2 * t) and (g, 2 * t + 1) of each, or of its transpose.
PTX void load_matrices(uint* to, local const void* row, const bool transpose) {
  if (transpose) {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(local_address(row)) : "memory");
  } else {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(local_address(row)) : "memory");
  }
}
