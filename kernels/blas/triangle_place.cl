// Finds a work-item's position i0 and its lines, from `begin` to `end`. The lines of a leading
// triangle end at the diagonal, and the others start there.
#define FIRST_POSITION(block) (leading ? 0 : (block) * LINES & -LANES)
const long end_position = leading ? (row + 1) * LINES : n0;
const long threads = (end_position - FIRST_POSITION(row) + LANES - 1) & -LANES;
const bool second = thread >= threads;
const long block = second ? blocks - 1 - row : row, first = block * LINES;
const long i0 = FIRST_POSITION(block) + thread - (second ? threads : 0);
if (i0 >= n0 || (second && block == row)) return;
const long begin = leading ? max(first, i0) : first;
const long end = min(first + LINES, leading ? n0 : i0 + 1);
if (begin >= end) return;
