// Division of numbers below 2^31 by a multiplication: inverse = ceil(2^(31 + bits) / value).
typedef struct { uint value, inverse, bits; } Divisor;

// Returns the quotient, and leaves the remainder.
INLINE uint divide(uint* number, const Divisor divisor) {
  const uint quotient = mul_hi(2 * *number, divisor.inverse) >> divisor.bits;
  *number -= quotient * divisor.value;
  return quotient;
}
