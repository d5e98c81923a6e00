// Tiles on the diagonal of a lower triangle a multiply by its zeros, which turns an infinity or a
// NaN in b into NaN too far up in c. Such a column ends in an element that is not finite. Here its
// NaNs are computed again, from the triangle alone. A work-item takes ROWS rows of one column.
const long per_item = (m + ROWS - 1) / ROWS * n;
if (get_global_id(0) >= batch * per_item) return;
const long item = get_global_id(0) / per_item, index = get_global_id(0) % per_item;
const long top = index / n * ROWS, column = index % n;
#if IS_COMPLEX
#define EITHER_PART(test, z) (test((z).x) || test((z).y))
#else
#define EITHER_PART(test, z) test(z)
#endif
const value last = C_LOAD(C_START(item) + C_INDEX(m - 1, column));
if (!EITHER_PART(!isfinite, last)) return;
#if ONLY_UNSPLIT_ITEMS
// An item that could be split held only finite numbers, and has no copies of its factors.
bool is_raised = false;
for (int i = 0; i < flags_per_item; ++i) is_raised |= ((global const uchar*)flags)[item * flags_per_item + i];
if (!is_raised) return;
#endif

for (long row = top; row < min(top + ROWS, m - 1); ++row) {
  const long at = C_START(item) + C_INDEX(row, column);
  const value old = C_LOAD(at);
  if (!EITHER_PART(isnan, old)) continue;
  value sum = 0;
  for (long p = 0; p <= row && !EITHER_PART(isnan, sum); ++p) {
    sum = MAD(A_FACTOR(A_START(item) + A_INDEX(row, p)), B_FACTOR(B_START(item) + B_INDEX(p, column)), sum);
  }
  C_STORE(at, MUL(alpha, sum))
}
