#include "client/cpp/job.h"

#include <google/protobuf/arena.h>

#include <algorithm>
#include <array>

#include "client/cpp/buffer.h"
#include "client/cpp/large_job.h"
#include "client/host/memory.h"

namespace kiln::client {
namespace {

// A larger job gets a stream of its own, so that it does not hold up other threads.
constexpr size_t kExclusiveBytes = size_t{4} << 20;

size_t Aligned(size_t bytes) {
  return (bytes + Arena::kAlignment - 1) / Arena::kAlignment * Arena::kAlignment;
}

// The session of the job's buffers, or null if it has none.
std::shared_ptr<Connection> SessionOfBuffers(const Core& core, const JobSpec& job) {
  std::shared_ptr<Connection> session;
  for (const ArrayRef& array : job.operands) {
    const auto& buffer = Access::Of(array.buffer);
    if (!buffer) continue;
    buffer->LiveSession();
    if (buffer->core.get() != &core)
      throw Error(Code::kInvalidArgument, "buffer: it belongs to another client");
    session = buffer->session;
  }
  return session;
}

// Waits for the dependencies that the daemon cannot be told to wait for.
void Follow(const std::vector<Future>& after, const Link* link, v1::Request& request) {
  for (const Future& future : after) {
    const auto& operation = Access::Of(future);
    if (!operation) continue;
    if (const auto id = link != nullptr ? operation->IdForDependant(*link) : std::nullopt) {
      request.add_after(*id);
    } else {
      WaitFor({&future, 1});
    }
  }
}

// The memory of one attempt.
struct Carriage {
  template <typename... Args>
  explicit Carriage(Args&&... args) : host(std::forward<Args>(args)...) {}

  void CopyBack() const {
    for (size_t i = 0; i < copies.size(); ++i) {
      if (copies[i] != nullptr) host.CopyBack(i, copies[i]);
    }
  }

  const HostOperands host;
  // For each region: where its results arrive, unless that is the caller's memory.
  absl::InlinedVector<std::byte*, 4> copies;
  std::shared_ptr<Block> block;
  std::vector<std::unique_ptr<std::byte[]>> heap;
};

void Stage(Connection& session, Carriage& carriage, v1::Job& job) {
  const auto& regions = carriage.host.regions();
  size_t total = 0;
  for (const auto& region : regions) total += Aligned(region.bytes.size());
  if (total > 0) carriage.block = session.staging().Allocate(total);
  for (size_t at = 0; const auto& region : regions) {
    carriage.copies.push_back(carriage.block->data() + at);
    if (region.input) carriage.host.CopyIn(carriage.copies.size() - 1, carriage.copies.back());
    at += Aligned(region.bytes.size());
  }
  for (const HostOperands::Operand& operand : carriage.host.operands()) {
    Segment& segment = operand.segment ? *operand.segment : *carriage.block->segment;
    const std::byte* start = operand.bytes.data();
    if (!operand.segment)
      start = carriage.copies[operand.region] + (start - regions[operand.region].bytes.data());
    v1::Memory& memory = *job.mutable_operands(operand.index)->mutable_memory();
    memory.set_shared_region(session.RegionOf(segment));
    memory.set_begin(start - segment.bytes().data());
  }
}

void Inline(Carriage& carriage, v1::Job& job, wire::Payload& input, wire::Sink& output) {
  const auto& regions = carriage.host.regions();
  for (const auto& region : regions) {
    v1::InlineRegion& message = *job.add_regions();
    message.set_bytes(std::ssize(region.bytes));
    message.set_input(region.input);
    message.set_output(region.output);
    // Results that replace inputs are held back until all have come, so that the job can be
    // repeated.
    const size_t size = region.bytes.size();
    std::byte* copy = nullptr;
    if (region.packed != nullptr || (region.output && !region.overwritten))
      copy = carriage.heap.emplace_back(host::MakeScratch<std::byte>(size)).get();
    const bool packs = region.input && region.packed != nullptr;
    if (packs) carriage.host.CopyIn(carriage.copies.size(), copy);
    carriage.copies.push_back(copy);
    if (region.input) input.push_back({packs ? copy : region.bytes.data(), size});
    if (region.output) output.Add({copy != nullptr ? copy : region.bytes.data(), size});
  }
  for (const HostOperands::Operand& operand : carriage.host.operands()) {
    v1::Memory& memory = *job.mutable_operands(operand.index)->mutable_memory();
    memory.set_inline_region(operand.region);
    memory.set_begin(operand.bytes.data() - regions[operand.region].bytes.data());
  }
}

void FillRequest(const JobSpec& job, const HostOperands& host,
                 const std::shared_ptr<Connection>& session, v1::Request& request) {
  v1::Job& message = *request.mutable_job();
  if (host.compact_problem()) {
    *message.mutable_problem() = host.compact_problem()->message;
  } else if (session && job.retention && !job.retention->IsInherited()) {
    job.retention->Ensure(session);
    message.set_plan_id(job.retention->id());
  } else {
    *message.mutable_problem() = job.problem->message;
  }
  FillJob(job.operands, job.options, message);
  for (int i = 0; i < message.operands_size(); ++i) {
    const auto& buffer = Access::Of(job.operands[i].buffer);
    if (buffer) message.mutable_operands(i)->mutable_memory()->set_buffer(buffer->id);
  }
  for (const HostOperands::Operand& operand : host.operands()) {
    message.mutable_operands(operand.index)->set_offset(operand.offset);
    message.mutable_operands(operand.index)->mutable_memory()->set_bytes(std::ssize(operand.bytes));
  }
  if (job.options.timeout) {
    request.set_timeout_seconds(
        std::max(1e-9, std::chrono::duration<double>(*job.options.timeout).count()));
  }
}

Attempt StartJob(Core& core, const JobSpec& job) {
  std::shared_ptr<Connection> session = SessionOfBuffers(core, job);
  if (!session) session = core.LocalSession();
  const bool is_local = session && session->is_local();
  const auto carriage =
      std::make_shared<Carriage>(core, *job.problem, job.operands, job.options, session.get());
  const auto& regions = carriage->host.regions();

  alignas(std::max_align_t) std::array<char, 2048> space;
  google::protobuf::Arena arena(space.data(), space.size());
  v1::Request& request = *google::protobuf::Arena::CreateMessage<v1::Request>(&arena);
  Attempt attempt{.link = session ? session->work() : nullptr,
                  .exchange = std::make_shared<Exchange>(),
                  .held = carriage,
                  .repeatable = !job.is_repeat && !carriage->host.WritesSharedInputs()};
  // Inputs that are copied must be final before that.
  const bool copies_inputs = std::ranges::any_of(regions, &HostOperands::Region::input);
  Follow(job.options.after, copies_inputs ? nullptr : attempt.link.get(), request);
  FillRequest(job, carriage->host, session, request);
  for (const auto& region : regions) {
    attempt.bytes_sent += region.input ? std::ssize(region.bytes) : 0;
    attempt.bytes_total += (region.input + region.output) * std::ssize(region.bytes);
  }

  Link::Extras extras;
  if (is_local) {
    Stage(*session, *carriage, *request.mutable_job());
  } else {
    Inline(*carriage, *request.mutable_job(), extras.data, attempt.exchange->output);
    if (!session)
      attempt.link = core.AnyLink(static_cast<size_t>(attempt.bytes_total) > kExclusiveBytes);
    if (job.options.progress) {
      extras.on_sent = [&](int64_t sent) { job.options.progress(sent, attempt.bytes_total); };
    }
  }
  if (std::ranges::any_of(regions, &HostOperands::Region::output)) {
    attempt.finish = [results = carriage.get()] { results->CopyBack(); };
  }
  attempt.link->Send(request, attempt.exchange, extras);
  return attempt;
}

Operation::Options OptionsOf(const JobSpec& job) {
  Operation::Options options{.progress = job.options.progress};
  for (const ArrayRef& array : job.operands) {
    options.uses_host_memory |= !array.host.empty();
    options.uses_buffers |= static_cast<bool>(array.buffer);
  }
  return options;
}

}  // namespace

void Retention::Ensure(const std::shared_ptr<Connection>& session) {
  const std::lock_guard lock(mutex_);
  if (session_.lock() == session) return;
  v1::Request request;
  *request.mutable_create_plan()->mutable_problem() = problem_->message;
  const v1::Response response = session->control()->Ask(request);
  if (id_.empty()) id_ = response.plan_id();
  session_ = session;
}

Retention::~Retention() {
  const auto session = session_.lock();
  if (!session) return;
  // Jobs that name the plan must reach the daemon first.
  v1::Request request;
  request.mutable_ping();
  if (session->is_local()) Connection::Release(*session->work(), request);
  request.mutable_release_plan()->set_plan_id(id_);
  Connection::Release(*session->control(), request);
}

std::shared_ptr<Operation> SubmitJob(Core& core, JobSpec job) {
  Operation::Options options = OptionsOf(job);
  return MakeProcessLocal<Operation>(core, std::move(options),
                                     [&core, job = std::move(job)] { return StartJob(core, job); });
}

void WaitFor(std::span<const Future> dependencies) {
  try {
    for (const Future& future : dependencies) future.Get();
  } catch (const Error& error) {
    throw Error(Code::kAborted, std::string("after: an earlier operation failed: ") + error.what());
  }
}

void RunJob(Core& core, JobSpec job) {
  const LargeJob outcome = RunThroughBuffers(core, job);
  if (outcome == LargeJob::kDone) return;
  job.is_repeat = outcome == LargeJob::kLost;
  RunJobDirectly(core, job);
}

void RunJobDirectly(Core& core, const JobSpec& job) {
  Operation(core, OptionsOf(job), [&] { return StartJob(core, job); }).Get();
}

}  // namespace kiln::client
