// A user's program: it needs nothing but the installed Kiln.
#include <kiln/client.h>

int main() {
  const std::vector<std::complex<float>> signal = {1, 2, 3, 4};
  const std::vector<std::complex<float>> expected = {10, {-2, 2}, -2, {-2, -2}};
  std::vector<std::complex<float>> spectrum(4);
  kiln::Client().Run(kiln::Fft{.shape = {4}}, {signal, spectrum});
  return spectrum == expected ? 0 : 1;
}
