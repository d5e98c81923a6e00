// FFTW's wisdom means nothing to Kiln, but a program that loads and saves it must not lose it.
#pragma once

#include <functional>
#include <mutex>
#include <string>

namespace kiln::fftw {

class Wisdom {
 public:
  // Reads one parenthesized expression from `next`, which gives a character or EOF.
  bool Import(const std::function<int()>& next);
  bool ImportFile(const char* path);
  // What was last imported, or else wisdom without entries.
  std::string Export();
  // A file that exists is left as it is: nothing has been learnt that it could gain.
  bool ExportFile(const char* path);
  void Forget();

 private:
  std::mutex mutex_;
  std::string text_;
};

}  // namespace kiln::fftw
