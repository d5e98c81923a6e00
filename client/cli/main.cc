// The `kiln` program: its options, and which command they lead to.
#include <CLI/CLI.hpp>
#include <iostream>
#include <map>

#include "client/cases/case.h"
#include "client/cli/commands.h"

namespace kiln::cli {
namespace {

template <typename Enum>
void AddChoice(CLI::App* command, const std::string& name, Enum& value,
               const std::map<std::string, Enum>& names, const std::string& help) {
  command
      ->add_option_function<std::string>(
          name, [&value, names](const std::string& text) { value = names.at(text); }, help)
      ->check(CLI::IsMember(names));
}

class Program {
 public:
  Program() {
    app_.require_subcommand(1)->fallthrough();
    app_.set_version_flag("--version", KILN_VERSION);
    AddConnectionOptions();
    AddReports();
    AddFft();
    AddGemm();
    AddConvolve();
    AddStft();
    AddPipeline();
    AddPlans();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : 2;
    } catch (const std::exception& error) {
      Report(error.what());
    }
    return failed_ ? 1 : 0;
  }

 private:
  Client Connect() const { return Client(connection_); }

  void Report(const std::string& message) {
    std::cerr << "kiln: " << message << '\n';
    failed_ = true;
  }

  void AddConnectionOptions() {
    app_.add_option("--address", connection_.address, "unix:PATH or HOST:PORT [KILN_ADDRESS]");
    app_.add_option("--token-file", connection_.token_file,
                    "File with a token [KILN_TOKEN_FILE, or the token in KILN_TOKEN]");
    app_.add_option("--tls-ca", connection_.tls_ca,
                    "Authorities to trust, or 'system'; turns TLS on [KILN_TLS_CA]");
    app_.add_option("--tls-cert", connection_.tls_cert, "Client certificate [KILN_TLS_CERT]");
    app_.add_option("--tls-key", connection_.tls_key, "Its key [KILN_TLS_KEY]");
    app_.add_option("--tls-server-name", connection_.tls_server_name,
                    "Name in the daemon's certificate [KILN_TLS_SERVER_NAME]");
  }

  void AddReports() {
    app_.add_subcommand("devices", "List the daemon's devices")
        ->callback([this] { PrintDevices(Connect(), json_); })
        ->add_flag("--json", json_, "Print JSON");
    app_.add_subcommand("status", "Print the daemon's counters")
        ->callback([this] { PrintStatus(Connect(), json_); })
        ->add_flag("--json", json_, "Print JSON");
    app_.add_subcommand("health", "Succeed if the daemon is serving")->callback([this] {
      connection_.reconnect_timeout = std::chrono::milliseconds(0);
      Connect().Status();
      std::cout << "serving\n";
    });
    auto* top = app_.add_subcommand("top", "Show each tenant's load, live");
    top->add_option("--interval", interval_, "Seconds between updates")
        ->check(CLI::Range(0.01, 3600.0));
    top->add_option("--count", count_, "Stop after this many updates")->check(CLI::PositiveNumber);
    top->callback([this] { PrintTop(Connect(), interval_, count_); });
  }

  // `names` are those of one or two inputs, then the output.
  CLI::App* AddFileCommand(const std::string& name, const std::string& help,
                           const std::vector<std::string>& names) {
    auto* command = app_.add_subcommand(name, help);
    command->add_option(names.front(), files_.input, "An .npy file")->required();
    if (names.size() == 3) command->add_option(names[1], files_.other, "An .npy file")->required();
    command->add_option(names.back(), files_.output, "The .npy file to write")->required();
    command->add_option("--device", files_.device, "Index of the device");
    command->add_flag_function(
        "--progress,!--no-progress", [this](int64_t count) { files_.progress = count > 0; },
        "Show the transfer's progress (default: when long, on a terminal)");
    return command;
  }

  void AddFft() {
    auto* fft = AddFileCommand("fft", "Transform an array", {"IN", "OUT"});
    fft->add_flag("--inverse", fft_.inverse, "The inverse transform");
    auto* axes = fft->add_option("--axes,--axis", fft_.axes, "Such as 0,2 (default: the last)");
    axes->delimiter(',')->allow_extra_args(false);
    fft->add_flag("--all-axes", fft_.all_axes, "Transform every axis")->excludes(axes);
    fft->add_option("-n,--lengths", fft_.lengths, "Pad with zeros or crop each axis to its length")
        ->delimiter(',')
        ->allow_extra_args(false);
    auto* real = fft->add_flag("--real", fft_.real, "As rfft; with --inverse as irfft");
    auto* dct = fft->add_option("--dct", fft_.dct, "A cosine transform of this type");
    auto* dst = fft->add_option("--dst", fft_.dst, "A sine transform of this type");
    dct->check(CLI::Range(1, 4))->excludes(real);
    dst->check(CLI::Range(1, 4))->excludes(real, dct);
    AddChoice(fft, "--norm", fft_.norm,
              {{"backward", Norm::kBackward}, {"ortho", Norm::kOrtho}, {"forward", Norm::kForward}},
              "As in NumPy (default: backward)");
    fft->add_option("--scale", fft_.scale, "A factor in place of the norm's")->excludes("--norm");
    fft->add_flag("--half", fft_.half, "Keep real float16 input, and the result, in 16 bits");
    fft->callback([this] { TransformFile(Connect(), files_, fft_); });
  }

  void AddGemm() {
    auto* gemm = AddFileCommand("gemm", "Multiply matrices: C = A @ B", {"A", "B", "C"});
    gemm->add_flag("--tf32", tf32_, "Let float32 products round their operands to 10 bits");
    gemm->callback([this] { MultiplyFiles(Connect(), files_, tf32_ ? Math::kTf32 : Math::kFull); });
  }

  void AddConvolve() {
    using Mode = Convolution::Mode;
    auto* convolve = AddFileCommand("convolve", "Convolve a signal's last axes with a filter",
                                    {"SIGNAL", "FILTER", "OUT"});
    AddChoice(convolve, "--mode", convolve_.mode,
              {{"full", Mode::kFull},
               {"same", Mode::kSame},
               {"valid", Mode::kValid},
               {"circular", Mode::kCircular}},
              "The part that is kept (default: full)");
    convolve->add_flag("--correlate", convolve_.correlate, "Cross-correlate instead");
    convolve->callback([this] { ConvolveFiles(Connect(), files_, convolve_); });
  }

  void AddStft() {
    using Result = Stft::Result;
    auto* stft = AddFileCommand("stft", "Transform overlapping frames", {"IN", "OUT"});
    stft->add_option("--frame", stft_.frame, "Samples in a frame (default: 1024)")
        ->check(CLI::PositiveNumber);
    stft->add_option("--hop", stft_.hop, "Samples between frames (default: a quarter frame)");
    stft->add_option("--length", stft_.length, "Pad frames with zeros to this length");
    stft->add_option("--window", stft_.window, "hann (the default), none, or an .npy file");
    AddChoice(stft, "--result", stft_.result,
              {{"complex", Result::kComplex},
               {"magnitude", Result::kMagnitude},
               {"power", Result::kPower}},
              "What is kept of each bin (default: complex)");
    stft->callback([this] { StftOfFile(Connect(), files_, stft_); });
  }

  void AddPipeline() {
    auto* pipeline = AddFileCommand("pipeline", "Run several steps as one job", {"IN", "OUT"});
    pipeline->add_option("STEP", texts_, "The steps, in order")->required();
    pipeline->footer(
        "Steps: fft, ifft, rfft, irfft (on the last axis); matmul=FILE; multiply=FILE,\n"
        "multiply-conjugate=FILE, add=FILE, scale=NUMBER, convert=TYPE, magnitude, power, relu,\n"
        "gelu, sigmoid, tanh.");
    pipeline->callback([this] { RunPipeline(Connect(), files_, texts_); });
  }

  // A case that fails does not stop those after it.
  CLI::App* AddCaseCommand(const std::string& name, const std::string& help,
                           const std::function<void(const Client&, const std::string&)>& run) {
    auto* command = app_.add_subcommand(name, help)->footer(std::string(CaseHelp()));
    command->add_option("CASE", texts_, "Such as \"c64 1024\"")->required();
    command->add_option("--device", files_.device, "Index of the device");
    return command->callback([this, run] {
      const Client client = Connect();
      for (const std::string& text : texts_) {
        try {
          run(client, text);
        } catch (const std::invalid_argument& error) {
          Report(error.what());
        } catch (const Error& error) {
          if (error.code() == Code::kUnavailable) throw;
          Report("case \"" + text + "\": " + error.what());
        }
      }
    });
  }

  void AddPlans() {
    auto* describe = AddCaseCommand("describe", "Show how cases would run",
                                    [this](const Client& client, const std::string& text) {
                                      DescribeCase(client, text, files_.device, describe_);
                                    });
    describe->add_flag("--source", describe_.source, "Print the generated kernels too");
    describe->add_flag("--bake", describe_.bake, "Compile them into the daemon's cache");
    AddCaseCommand("tune", "Time the variants of cases, and keep the winners",
                   [this](const Client& client, const std::string& text) {
                     TuneCase(client, text, files_.device);
                   });
    app_.add_subcommand("cache", "Administer the kernel cache")
        ->require_subcommand(1)
        ->add_subcommand("clear", "Forget compiled kernels, in memory and on disk")
        ->callback([this] { Connect().ClearCache(clear_tuning_); })
        ->add_flag("--tuning", clear_tuning_, "Forget the results of tuning too");
  }

  CLI::App app_{"Runs FFTs and matrix products on a Kiln daemon.", "kiln"};
  ClientOptions connection_;
  FileOptions files_;
  FftOptions fft_;
  ConvolveOptions convolve_;
  StftOptions stft_;
  DescribeOptions describe_;
  std::vector<std::string> texts_;
  bool json_ = false;
  bool tf32_ = false;
  bool clear_tuning_ = false;
  double interval_ = 1;
  int count_ = 0;
  bool failed_ = false;
};

}  // namespace
}  // namespace kiln::cli

int main(int argc, char** argv) { return kiln::cli::Program().Run(argc, argv); }
