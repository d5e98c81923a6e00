#include "server/service/description.h"

#include "kernels/core/status.h"
#include "server/schedule/write_back.h"
#include "server/service/plans.h"

namespace kiln::service {
namespace {

v1::Runs RunsOf(const Slot& slot, const View& view, int64_t offset, int64_t batch) {
  const Layout layout = schedule::RunsOf(view, slot, batch);
  v1::Runs runs;
  runs.set_begin(offset * SizeOf(slot.type) + layout.offset);
  runs.set_bytes(layout.axes.back().extent);
  for (const Axis& axis : std::span(layout.axes).first(layout.axes.size() - 1)) {
    runs.add_counts(axis.extent);
    runs.add_strides(axis.stride);
  }
  return runs;
}

void AddWrittenRuns(const Slot& slot, int64_t offset, int64_t batch, v1::OperandUse& use) {
  for (const View& view : slot.views) {
    if (view.access == Access::kRead || view.layout.Count() == 0) continue;
    v1::Runs runs = RunsOf(slot, view, offset, batch);
    if (!slot.listed && runs.bytes() == use.end() - use.begin()) return use.clear_written_runs();
    *use.add_written_runs() = std::move(runs);
  }
}

void AddRecipe(const Recipe& recipe, int64_t batch, bool source, v1::Description& description) {
  for (const Table& table : recipe.tables) {
    description.set_table_bytes(description.table_bytes() + table.bytes);
  }
  for (const Kernel& kernel : recipe.kernels) {
    v1::Kernel* message = description.add_kernels();
    message->set_name(kernel.name);
    if (source) message->set_source(kernel.source);
  }
  for (const Launch& launch : recipe.launches) {
    v1::Pass* pass = description.add_passes();
    pass->set_kernel(launch.kernel);
    pass->set_group_size(launch.grid.group_size);
    pass->set_groups(launch.grid.Groups(batch));
  }
  for (const Choice& choice : recipe.choices) {
    v1::Choice* message = description.add_choices();
    message->set_key(choice.key);
    message->mutable_variants()->Add(choice.variants.begin(), choice.variants.end());
    message->set_taken(choice.taken);
  }
  description.set_flops(recipe.flops_per_item * static_cast<double>(batch));
}

}  // namespace

absl::Status Describe(schedule::Engine& engine, schedule::Session& session,
                      const v1::DescribeRequest& request, v1::Description& description) {
  KILN_ASSIGN_OR_RETURN(const auto job,
                        ReadJob(engine, request.job(), description.mutable_plan_id()));
  KILN_ASSIGN_OR_RETURN(const auto described, session.Describe(job, request.bake()));
  description.set_device(described.device);
  description.set_scratch_bytes(described.scratch_bytes);
  for (size_t i = 0; i < described.operands.size(); ++i) {
    const schedule::OperandUse& use = described.operands[i];
    v1::OperandUse& message = *description.add_operands();
    message.set_name(use.name);
    message.set_type(static_cast<v1::Type>(use.type));
    message.set_offset_type(static_cast<v1::Type>(described.recipe->slots[i].type));
    message.mutable_shape()->Add(use.shape.begin(), use.shape.end());
    message.set_begin(use.bytes.begin);
    message.set_end(use.bytes.end);
    message.set_needs_contents(use.needs_contents);
    message.set_written(use.written);
    if (use.written && !use.bytes.empty()) {
      const int64_t offset = i < job.operands.size() ? job.operands[i].offset : 0;
      AddWrittenRuns(described.recipe->slots[i], offset, job.batch, message);
    }
  }
  AddRecipe(*described.recipe, job.batch, request.source(), description);
  return absl::OkStatus();
}

}  // namespace kiln::service
