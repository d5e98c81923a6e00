// kiln-bench: Kiln through its daemon, beside its peers.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "client/cases/case.h"
#include "tests/bench/compare.h"
#include "tests/bench/sharing/sharing.h"
#include "tests/bench/sharing/workers.h"

int main(int argc, char** argv) try {
  using namespace kiln::bench;
  if (argc > 1 && argv[1] == kWorkerCommand) return RunWorker(argv[2], std::stoi(argv[3]));
  std::setvbuf(stdout, nullptr, _IOLBF, 0);

  CLI::App app(
      "Times Kiln beside its peers. It uses the daemon at KILN_ADDRESS, or else a private one.");
  app.footer(std::string(kiln::CaseHelp()));
  app.option_defaults()->always_capture_default();
  CompareOptions options;
  std::vector<std::string> cases;
  std::vector<std::string> tables;
  std::vector<std::string> families;
  std::string only;
  uint64_t seed = 1;
  int count = 40;
  int64_t input_mib = kiln::kDefaultCaseBytes >> 20;
  const auto list = [](CLI::Option* option, const std::vector<std::string>& members) {
    option->delimiter(',')->allow_extra_args(false)->check(CLI::IsMember(members));
  };
  app.add_option("cases", cases, "Cases, spelled as below");
  list(app.add_option("--table", tables, "The project's cases, with their targets"),
       {"fft", "conv", "blas", "level1", "level2", "level3"});
  list(app.add_option("--draw", families, "Random cases"), Families());
  app.add_option("--seed", seed, "Of the draw");
  app.add_option("--count", count, "Of the draw")->check(CLI::PositiveNumber);
  app.add_option("--only", only, "Keep the cases that contain this text");
  list(app.add_option("--systems", options.systems,
                      "By default all that suit the device; kiln, cufft and cublas for a table or "
                      "draw on a GPU"),
       {"kiln", "cufft", "cublas", "vkfft", "clfft", "clblast", "fftw", "openblas"});
  app.add_flag("--tsv", options.tsv, "Print case, system, ms and relative error");
  app.add_option("--device", options.device, "The daemon's device")->check(CLI::NonNegativeNumber);
  app.add_option("--input-mib", input_mib, "What a transform's default batch fills")
      ->check(CLI::Range(1, 1 << 20));
  app.add_option("--rounds", options.rounds.count, "The median counts")->check(CLI::PositiveNumber);
  app.add_option("--round-ms", options.rounds.milliseconds, "Of the fastest system");
  app.add_option("--wave", options.wave, "Plans baked at once; 1 gives true first bake times")
      ->check(CLI::PositiveNumber);

  SharingOptions sharing;
  CLI::App* sharing_command =
      app.add_subcommand("sharing", "Many processes on one device, with a private daemon");
  sharing_command->add_option("rows", sharing.rows, "By default all")
      ->check(CLI::IsMember(SharingRows()));
  sharing_command->add_option("--seconds", sharing.seconds, "Of each measurement");
  sharing_command->add_option("--bulk-mib", sharing.bulk_mib, "Of the large jobs and transfers")
      ->check(CLI::Range(4, 1 << 20));
  sharing_command->add_flag("--no-cufft", sharing.without_cufft, "Time only Kiln");
  sharing_command
      ->add_option("--daemon-flag", sharing.daemon_flags,
                   "For kilnd, as --daemon-flag=--name=value")
      ->allow_extra_args(false);
  CLI11_PARSE(app, argc, argv);
  if (*sharing_command) return RunSharing(sharing) ? 0 : 1;

  options.input_bytes = input_mib << 20;
  options.vendor_only = !tables.empty() || !families.empty();
  std::vector<Entry> entries;
  const auto append = [&](const std::vector<Entry>& more) {
    std::ranges::copy_if(more, std::back_inserter(entries), [&](const Entry& entry) {
      return entry.text.find(only) != std::string::npos;
    });
  };
  for (const std::string& text : cases) append({EntryFor(text)});
  for (const std::string& table : tables) append(Table(table));
  for (const std::string& family : families) append(Draw(family, seed, count, options.input_bytes));
  if (entries.empty()) throw std::invalid_argument("no cases: see --help");
  // The recorded figures hold only for the default size.
  if (options.input_bytes != kiln::kDefaultCaseBytes) {
    for (Entry& entry : entries) entry.recorded.clear();
  }
  return Compare(entries, options) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "kiln-bench: %s\n", error.what());
  return 2;
}
