#include "client/dropin/fftw/wisdom.h"

#include <cctype>
#include <cstdio>
#include <filesystem>
#include <fstream>

namespace kiln::fftw {

bool Wisdom::Import(const std::function<int()>& next) {
  int character = next();
  while (character != EOF && std::isspace(character) != 0) character = next();
  if (character != '(') return false;
  std::string text = "(";
  for (int depth = 1; depth > 0; text += static_cast<char>(character)) {
    character = next();
    if (character == EOF) return false;
    depth += static_cast<int>(character == '(') - static_cast<int>(character == ')');
  }
  if (!text.starts_with("(fftw-")) return false;
  const std::lock_guard lock(mutex_);
  text_ = text + "\n";
  return true;
}

bool Wisdom::ImportFile(const char* path) {
  std::ifstream file(path);
  return Import([&] { return file.get(); });
}

std::string Wisdom::Export() {
  const std::lock_guard lock(mutex_);
  return text_.empty() ? "(fftw-3.3.10-kiln fftw_wisdom\n)\n" : text_;
}

bool Wisdom::ExportFile(const char* path) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) > 0 && !error) return true;
  return static_cast<bool>(std::ofstream(path) << Export() << std::flush);
}

void Wisdom::Forget() {
  const std::lock_guard lock(mutex_);
  text_.clear();
}

}  // namespace kiln::fftw
