// The commands of the `kiln` program, apart from the parsing of their options. Failures throw.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kiln/client.h"

namespace kiln::cli {

// What every command on files is given.
struct FileOptions {
  std::string input;
  // The second input, where there is one.
  std::string other;
  std::string output;
  std::optional<int> device;
  // Unset: when standard error is a terminal.
  std::optional<bool> progress;
};

struct FftOptions {
  bool inverse = false;
  bool real = false;
  int dct = 0;
  int dst = 0;
  bool half = false;
  std::vector<int> axes;
  bool all_axes = false;
  std::vector<int64_t> lengths;
  Norm norm = Norm::kBackward;
  std::optional<double> scale;
};

struct ConvolveOptions {
  Convolution::Mode mode = Convolution::Mode::kFull;
  bool correlate = false;
};

struct StftOptions {
  int64_t frame = 1024;
  std::optional<int64_t> hop;
  int64_t length = 0;
  std::string window = "hann";
  Stft::Result result = Stft::Result::kComplex;
};

void TransformFile(const Client& client, const FileOptions& files, const FftOptions& options);
void ConvolveFiles(const Client& client, const FileOptions& files, const ConvolveOptions& options);
void StftOfFile(const Client& client, const FileOptions& files, const StftOptions& options);
void MultiplyFiles(const Client& client, const FileOptions& files, Math math);
void RunPipeline(const Client& client, const FileOptions& files,
                 const std::vector<std::string>& steps);

void PrintDevices(const Client& client, bool json);
void PrintStatus(const Client& client, bool json);
// A count of 0 never ends.
void PrintTop(const Client& client, double interval_seconds, int count);

void DescribeCase(const Client& client, const std::string& text, std::optional<int> device,
                  const DescribeOptions& options);
void TuneCase(const Client& client, const std::string& text, std::optional<int> device);

}  // namespace kiln::cli
