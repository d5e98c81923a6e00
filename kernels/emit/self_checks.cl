// One macro selects a check. Each leaves 1 in passed[thread] if all is well, and the words of
// `passed` from 256 on are free for its use.
#define TERM_OF_A(row, term) (((row) * 3 + (term) * 5) % 7 - 3)
#define TERM_OF_B(term, column) (((term) * 2 + (column) * 3) % 5 - 2)
// Enough for a copy that takes microseconds.
#define TRIES 20000

// Element e of a lane's share of the product, whose first row is `top`.
int expected_sum(int top, int e, int terms) {
  const int lane = get_local_id(0) % 32;
  int sum = 0;
  for (int p = 0; p < terms; ++p) {
    sum += TERM_OF_A(top + lane / 4 + e / 2 * 8, p) * TERM_OF_B(p, lane % 4 * 2 + e % 2);
  }
  return sum;
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void NAME(global uint* passed, long unused_offset) {
  const int thread = get_local_id(0);
  global uint* spare = passed + 256;
  bool ok = true;

#if defined(CHECK_LARGE_LOCAL)
  local uint words[LOCAL_WORDS];
  for (int i = thread; i < LOCAL_WORDS; i += THREADS) words[i] = i * 7 + spare[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = LOCAL_WORDS - 1 - thread; i >= 0; i -= THREADS) ok &= words[i] == i * 7;

#elif defined(CHECK_PTX)
  local uint words[THREADS] __attribute__((aligned(16)));
  spare[thread] = thread + 1;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (thread % 4 == 0) copy_async(words + thread, spare + thread, 16, 12);
  commit_copies();
  await_copies(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  ok &= words[thread] == (thread % 4 == 3 ? 0 : thread + 1);
  ok &= shuffle_xor(thread, 5) == (thread ^ 5);
  ok &= or_of_warp(1u << thread % 32) == UINT_MAX;
  ok &= narrow_pair_f16(1, 2) == 0x40003c00 && narrow_pair_bf16(1, 2) == 0x40003f80;

#elif defined(CHECK_MMA)
  const int g = thread / 4, t = thread % 4;
  local uint pairs[16][8] __attribute__((aligned(16)));
  uint a[3][4], b[3][2];
  double a_f64[4], b_f64[2];
  for (int e = 0; e < 4; ++e) {
    const int row = g + e % 2 * 8, p = t + e / 2 * 4;
    pairs[row][p] = narrow_pair_f16(TERM_OF_A(row, 2 * p), TERM_OF_A(row, 2 * p + 1));
    a[1][e] = narrow_pair_bf16(TERM_OF_A(row, 2 * p), TERM_OF_A(row, 2 * p + 1));
    a[2][e] = round_to_tf32(a_f64[e] = TERM_OF_A(row, p));
    b[0][e / 2] = narrow_pair_f16(TERM_OF_B(2 * p, g), TERM_OF_B(2 * p + 1, g));
    b[1][e / 2] = narrow_pair_bf16(TERM_OF_B(2 * p, g), TERM_OF_B(2 * p + 1, g));
    b[2][e / 2] = round_to_tf32(b_f64[e / 2] = TERM_OF_B(p, g));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  load_matrices(a[0], &pairs[thread % 16][thread / 16 * 4], false);
  float d[3][4] = {{0}};
  mma_f16(d[0], a[0], b[0]);
  mma_bf16(d[1], a[1], b[1]);
  mma_tf32(d[2], a[2], b[2]);
  for (int e = 0; e < 4; ++e) {
    ok &= d[0][e] == expected_sum(0, e, 16) && d[1][e] == d[0][e] && d[2][e] == expected_sum(0, e, 8);
  }
#if ARCHITECTURE >= 90
  double d_f64[2][4] = {{0}};
  mma_f64_k4(d_f64[0], a_f64, b_f64);
  mma_f64_k8(d_f64[1], a_f64, b_f64);
  for (int e = 0; e < 4; ++e) {
    ok &= d_f64[0][e] == expected_sum(0, e, 4) && d_f64[1][e] == expected_sum(0, e, 8);
  }
#endif

#elif defined(CHECK_WGMMA)
  // Pairs of terms, in blocks of eight terms.
  local uint a[2][64][4] __attribute__((aligned(128))), b[2][8][4] __attribute__((aligned(128)));
  for (int p = 0; p < 16 && thread < 64; p += 2) {
    a[p / 8][thread][p % 8 / 2] = narrow_pair_bf16(TERM_OF_A(thread, p), TERM_OF_A(thread, p + 1));
    if (thread < 8) b[p / 8][thread][p % 8 / 2] = narrow_pair_bf16(TERM_OF_B(p, thread), TERM_OF_B(p + 1, thread));
  }
  fence_async_proxy();
  barrier(CLK_LOCAL_MEM_FENCE);
  float d[4] = {0};
  begin_wgmma();
  wgmma(d, describe_factor(a, sizeof a[0], 128, false), describe_factor(b, sizeof b[0], 128, false), 1);
  commit_wgmma();
  await_wgmma(0);
#pragma unroll
  for (int e = 0; e < 4; ++e) pin(d[e]);
  for (int e = 0; e < 4; ++e) ok &= d[e] == expected_sum(thread / 32 * 16, e, 16);

#else
  // Both kinds of bulk copy read eight lines of 32 words.
  local uint words[8][32] __attribute__((aligned(1024)));
  local ulong copied;
  for (int line = 0; line < 8; ++line) spare[line * 32 + thread] = line * 32 + thread + 1;
  if (thread == 0) init_mbarrier(&copied, 1);
  fence_all_async_proxies();
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#if defined(CHECK_BULK_COPY)
  if (thread == 0) {
    arrive_expecting(&copied, sizeof words);
    copy_bulk(words, spare, sizeof words, &copied);
  }
#define EXPECTED_WORD(line) (line * 32 + thread + 1)
#else
  // The second of two matrices, each of 4 lines of 24 words.
  local uint draft[TENSOR_MAP_WORDS] __attribute__((aligned(128)));
  global uint* map = spare + 8192;
  make_tensor_map(map, draft, spare, 48, 4, 2, 128, 512, 8);
  acquire_tensor_map(map);
  if (thread == 0) {
    arrive_expecting(&copied, sizeof words);
    copy_box(words, map, 0, 0, 1, &copied);
  }
#define EXPECTED_WORD(line) (line < 4 && (thread ^ line * 4) < 24 ? (4 + line) * 32 + (thread ^ line * 4) + 1 : 0)
#endif
  ok = false;
  for (int tries = 0; tries < TRIES && !ok; ++tries) ok = try_phase(&copied, 0);
  for (int line = 0; line < 8; ++line) ok &= words[line][thread] == EXPECTED_WORD(line);
#endif

  passed[thread] = ok;
}
