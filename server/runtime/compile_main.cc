// kilnd-compile: builds kernels for kilnd, which starts it with a socket as its standard input.
#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <string>

#include "kernels/core/recipe.h"
#include "server/runtime/discovery.h"
#include "server/runtime/helper_channel.h"

namespace kiln::runtime {
namespace {

absl::StatusOr<std::string> Compile(const Context& context, const std::string& options,
                                    const std::string& source) {
  cl_int code = CL_SUCCESS;
  cl::Program program(context.context, source, false, &code);
  KILN_RETURN_IF_ERROR(ToStatus(code, "creating a program"));
  KILN_RETURN_IF_ERROR(Build(context, program, options));
  const cl::Program::Binaries binaries = program.getInfo<CL_PROGRAM_BINARIES>(&code);
  KILN_RETURN_IF_ERROR(ToStatus(code, "reading a binary"));
  std::string binary(binaries.at(0).begin(), binaries.at(0).end());
  if (source.find(kSm90aMarker) != std::string::npos) {
    // NVIDIA's binaries are PTX text, and no build option selects this target.
    absl::StrReplaceAll({{std::string(kSm90aMarker), ""}, {".target sm_90", ".target sm_90a"}},
                        &binary);
  }
  // Fills the driver's own cache, so that loading in the daemon is too quick to stall launches.
  KILN_RETURN_IF_ERROR(LoadBinary(context, binary, options).status());
  return binary;
}

[[noreturn]] void Serve() {
  std::map<std::string, absl::StatusOr<Context>> contexts;
  while (true) {
    const auto position = ReceiveString(STDIN_FILENO);
    const auto options = ReceiveString(STDIN_FILENO);
    const auto source = ReceiveString(STDIN_FILENO);
    if (!position || !options || !source) std::_Exit(0);
    if (!contexts[*position].ok()) contexts[*position] = CreateContext(std::stoi(*position));
    const absl::StatusOr<Context>& context = contexts[*position];
    const absl::StatusOr<std::string> binary =
        context.ok() ? Compile(*context, *options, *source) : context.status();
    SendString(STDIN_FILENO, std::string(binary.status().message()));
    SendString(STDIN_FILENO, binary.value_or(""));
  }
}

}  // namespace
}  // namespace kiln::runtime

int main() { kiln::runtime::Serve(); }
