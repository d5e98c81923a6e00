#include <cblas.h>
#include <dlfcn.h>

#include <map>

#include "tests/bench/peers/blas_symbol.h"
#include "tests/bench/peers/host_system.h"

namespace kiln::bench {
namespace {

class OpenBlas : public HostSystem {
 public:
  OpenBlas() {
    Dl_info info;
    dladdr(reinterpret_cast<void*>(openblas_get_num_threads), &info);
    library_ = dlopen(info.dli_fname, RTLD_NOW);
  }

  std::vector<Call> Prepare(const Workload& workload) override {
    const Blas& blas = *workload.blas();
    void* function = dlsym(library_, (FortranName(blas) + "_").c_str());
    if (!function || !IsClassic(blas) || SizeOf(blas.type) == 2) return {};
    const std::vector<Matrix> matrices = MatricesOf(blas);
    std::vector<Words> items;
    for (int64_t item = 0; item < workload.batch; ++item) {
      items.push_back(Arguments(workload, matrices, item));
    }
    const auto enqueue = [function, items = std::move(items)] {
      for (const Words& words : items) words.CallWith(function);
    };
    return {{.enqueue = enqueue, .checkable = !SignatureOf(blas.routine).arguments.ends_with('r')}};
  }

 private:
  Words Arguments(const Workload& workload, const std::vector<Matrix>& matrices, int64_t item) {
    static const std::map<char, std::string_view> kFlags = {
        {'t', "NTC"}, {'T', "NTC"}, {'s', "LR"}, {'u', "LU"}, {'d', "NU"}};
    const Blas& blas = *workload.blas();
    Words words;
    int array = 0;
    for (char letter : SignatureOf(blas.routine).arguments) {
      if (std::isdigit(letter)) {
        array = letter - '0';
        words.Add(at(array) + item * matrices[array].Distance() * SizeOf(blas.type));
      } else if (letter == 'a' || letter == 'b') {
        words.AddScalar(blas.type, workload.scalars[letter - 'a']);
      } else if (kFlags.contains(letter)) {
        words.Add(&kFlags.at(letter)[IntegerArgument(blas, letter, array)]);
      } else {
        words.AddPointerTo(static_cast<blasint>(IntegerArgument(blas, letter, array)));
      }
    }
    return words;
  }

  void* library_;
};

}  // namespace

System* KilnBenchSystem(const char*) { return new OpenBlas; }

}  // namespace kiln::bench
