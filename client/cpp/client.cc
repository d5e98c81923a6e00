#include "kiln/client.h"

#include <absl/cleanup/cleanup.h>

#include <cstring>

#include "client/cpp/buffer.h"
#include "client/cpp/job.h"
#include "client/cpp/reports.h"
#include "proto/convert.h"

namespace kiln {
namespace {

using client::Access;
using client::Core;
using client::Retrying;

v1::Response Ask(Core& core, const v1::Request& request) {
  return Retrying(core, [&] { return client::AskAny(core, request); });
}

void FillJob(const Problem& problem, const std::vector<ArrayRef>& operands,
             const JobOptions& options, v1::Job& job) {
  wire::ToWire(problem, *job.mutable_problem());
  client::FillJob(operands, options, job);
}

client::PlanState& StateOf(const std::shared_ptr<client::PlanState>& state) {
  if (!state) throw Error(Code::kInvalidArgument, "plan: it is empty");
  return *state;
}

void ReportTuning(client::Link& link, client::Exchange& exchange,
                  const std::function<bool(const TuningStep&)>& report) {
  for (bool done = false; !done;) {
    std::vector<v1::VariantTiming> steps;
    link.WaitUntil([&] {
      done = exchange.done;
      steps.swap(exchange.timings);
      return done || !steps.empty();
    });
    for (const v1::VariantTiming& step : steps) {
      if (report && !report(client::FromWire(step))) return;
    }
  }
  link.Await(exchange);
}

}  // namespace

const std::string& Plan::id() const { return StateOf(state_).retention->id(); }

void Plan::Run(const std::vector<ArrayRef>& operands, const JobOptions& options) const {
  const client::PlanState& plan = StateOf(state_);
  client::RunJob(plan.handle->core(), {plan.problem, plan.retention, operands, options});
}

Future Plan::Submit(const std::vector<ArrayRef>& operands, const JobOptions& options) const {
  const client::PlanState& plan = StateOf(state_);
  Core& core = plan.handle->core();
  return Access::MakeFuture(
      core, client::SubmitJob(core, {plan.problem, plan.retention, operands, options}));
}

Client::Client(ClientOptions options)
    : handle_(std::make_shared<client::Handle>(std::move(options))) {}

const std::string& Client::address() const { return handle_->options().address; }

bool Client::IsLocal() const {
  Core& core = handle_->core();
  return Retrying(core, [&] { return core.LocalSession() != nullptr; });
}

std::vector<DeviceInfo> Client::Devices() const {
  v1::Request request;
  request.mutable_list_devices();
  const v1::Response response = Ask(handle_->core(), request);
  std::vector<DeviceInfo> devices;
  for (const v1::Device& device : response.devices().devices())
    devices.push_back(client::FromWire(device));
  return devices;
}

DaemonStatus Client::Status() const {
  v1::Request request;
  request.mutable_status();
  return client::FromWire(Ask(handle_->core(), request).status());
}

void Client::Run(const Problem& problem, const std::vector<ArrayRef>& operands,
                 const JobOptions& options) const {
  client::RunJob(handle_->core(),
                 {std::make_shared<client::WireProblem>(problem), nullptr, operands, options});
}

Future Client::Submit(const Problem& problem, const std::vector<ArrayRef>& operands,
                      const JobOptions& options) const {
  Core& core = handle_->core();
  return Access::MakeFuture(
      core, client::SubmitJob(core, {std::make_shared<client::WireProblem>(problem), nullptr,
                                     operands, options}));
}

void Client::Synchronize() const { handle_->core().Synchronize(); }

Plan Client::CreatePlan(const Problem& problem, const JobOptions& typical) const {
  Core& core = handle_->core();
  const auto sent = std::make_shared<client::WireProblem>(problem);
  const auto retention = client::MakeProcessLocal<client::Retention>(core, sent);
  v1::Request bake;
  bake.mutable_describe()->set_bake(true);
  FillJob(problem, {}, typical, *bake.mutable_describe()->mutable_job());
  Retrying(core, [&] {
    const auto session = core.Session();
    retention->Ensure(session);
    session->control()->Ask(bake);
  });
  return Access::Make<Plan>(
      std::make_shared<client::PlanState>(client::PlanState{handle_, sent, retention}));
}

Description Client::Describe(const Problem& problem, const JobOptions& job,
                             const DescribeOptions& options,
                             const std::vector<ArrayRef>& operands) const {
  v1::Request request;
  request.mutable_describe()->set_bake(options.bake);
  request.mutable_describe()->set_source(options.source);
  FillJob(problem, operands, job, *request.mutable_describe()->mutable_job());
  return client::FromWire(Ask(handle_->core(), request).description());
}

Buffer Client::Allocate(int64_t bytes, std::optional<int> device) const {
  return client::AllocateBuffer(handle_->core(), bytes, device);
}

std::shared_ptr<void> Client::AllocateSharedBytes(size_t count, size_t element_bytes) const {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes)) {
    throw Error(Code::kInvalidArgument, "count: no array can be so large");
  }
  const auto block = handle_->core().arrays.Allocate(bytes);
  if (!block->fresh) std::memset(block->data(), 0, bytes);
  return {block, block->data()};
}

void Client::Tune(const Problem& problem, const JobOptions& job,
                  const std::function<bool(const TuningStep&)>& report) const {
  Core& core = handle_->core();
  v1::Request request;
  FillJob(problem, {}, job, *request.mutable_tune()->mutable_job());
  const auto link = Retrying(core, [&] {
    v1::Request ping;
    ping.mutable_ping();
    auto candidate = core.AnyLink(/*exclusive=*/true);
    candidate->Ask(ping);
    return candidate;
  });
  const auto exchange = link->Send(request);
  const absl::Cleanup stop = [&] {
    request.mutable_cancel()->set_id(exchange->id);
    if (!exchange->done) client::Connection::Release(*link, request);
    link->WaitUntil([&] { return exchange->done.load(); });
  };
  ReportTuning(*link, *exchange, report);
}

void Client::ClearCache(bool tuning) const {
  v1::Request request;
  request.mutable_clear_cache()->set_tuning(tuning);
  Ask(handle_->core(), request);
}

}  // namespace kiln
