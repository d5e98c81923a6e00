// The commands describe and tune.
#include <fmt/format.h>

#include "client/cases/case.h"
#include "client/cli/commands.h"
#include "client/cli/text.h"

namespace kiln::cli {

void DescribeCase(const Client& client, const std::string& text, std::optional<int> device,
                  const DescribeOptions& options) {
  const Case parsed = ParseCase(text);
  const Description plan =
      client.Describe(parsed.problem, {.batch = parsed.batch, .device = device}, options);
  fmt::print("{}: batch {}, device {}\n  plan     {}\n", text, parsed.batch, plan.device,
             plan.plan_id);
  for (const auto& operand : plan.operands) {
    fmt::print("  operand  {}: {} {}, {}, {}\n", operand.name, TypeText(operand.type),
               fmt::join(operand.shape, "x"), BytesText(operand.end - operand.begin),
               operand.written ? "written" : "read");
  }
  fmt::print("  scratch  {}\n  tables   {}\n", BytesText(plan.scratch_bytes),
             BytesText(plan.table_bytes));
  for (const auto& pass : plan.passes) {
    fmt::print("  pass     {}: {} groups of {}\n", plan.kernels.at(pass.kernel).name, pass.groups,
               pass.group_size);
  }
  for (const auto& choice : plan.choices) {
    fmt::print("  choice   {}: {} (of {})\n", choice.key, choice.variants.at(choice.taken),
               choice.variants.size());
  }
  for (const auto& kernel : plan.kernels) {
    if (options.source) fmt::print("\n// {}\n{}\n", kernel.name, kernel.source);
  }
  std::fflush(stdout);
}

void TuneCase(const Client& client, const std::string& text, std::optional<int> device) {
  const Case parsed = ParseCase(text);
  fmt::print("{}\n", text);
  std::fflush(stdout);
  std::string choice;
  const auto print_step = [&](const TuningStep& step) {
    if (step.choice != choice) fmt::print("  {}\n", choice = step.choice);
    if (!step.fault.empty()) {
      fmt::print("    {:>13}  {}: {}\n", "rejected", step.variant, step.fault);
    } else {
      fmt::print("    {:10.4f} ms  {}{}\n", step.milliseconds, step.variant,
                 step.winner ? "  <- winner" : "");
    }
    std::fflush(stdout);
    return true;
  };
  client.Tune(parsed.problem, {.batch = parsed.batch, .device = device}, print_step);
  if (choice.empty()) fmt::print("  nothing to choose\n");
}

}  // namespace kiln::cli
