#include "client/cpp/host_operands.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/cpp/copy.h"
#include "proto/convert.h"

namespace kiln::client {
namespace {

// Jobs are described at this offset, so that one answer serves every offset, and negative strides
// have room.
constexpr int64_t kDescribedOffset = int64_t{1} << 40;
constexpr int64_t kLargestOffset = int64_t{1} << 56;
// With less, the gaps cost less than finding out whether there are any.
constexpr size_t kLeastPackedBytes = size_t{32} << 10;

std::shared_ptr<const v1::Description> DescribeUses(Core& core, Connection* session,
                                                    const WireProblem& problem,
                                                    const std::vector<ArrayRef>& operands,
                                                    const JobOptions& options) {
  const bool listed =
      std::ranges::any_of(operands, [](auto& array) { return !array.offsets.empty(); });
  std::string key = problem.bytes;
  // A zero scalar can spare an operand, and nothing else about the scalars matters.
  for (const std::complex<double> scalar : options.scalars) {
    key += static_cast<char>((scalar.real() == 0) + 2 * (scalar.imag() == 0));
  }
  const std::array<int64_t, 3> counts = {options.batch, std::ssize(operands),
                                         std::ssize(options.scalars)};
  key.append(reinterpret_cast<const char*>(counts.data()), sizeof(counts));
  if (auto known = listed ? nullptr : core.FindUses(key)) return known;

  v1::Request request;
  v1::Job& job = *request.mutable_describe()->mutable_job();
  *job.mutable_problem() = problem.message;
  FillJob(operands, options, job);
  for (v1::Operand& operand : *job.mutable_operands()) operand.set_offset(kDescribedOffset);
  auto uses = std::make_shared<v1::Description>();
  v1::Response response = session ? session->control()->Ask(request) : AskAny(core, request);
  uses->mutable_operands()->Swap(response.mutable_description()->mutable_operands());
  if (uses->operands_size() != std::ssize(operands)) {
    throw Error(Code::kInvalidArgument, fmt::format("operands: the problem takes {}, not {}",
                                                    uses->operands_size(), operands.size()));
  }
  if (!listed) core.StoreUses(key, uses);
  return uses;
}

std::byte* EndOf(std::span<std::byte> bytes) { return bytes.data() + bytes.size(); }

}  // namespace

WireProblem::WireProblem(const Problem& problem) : plain(problem) {
  wire::ToWire(problem, message);
  bytes = message.SerializeAsString();
}

void FillJob(const std::vector<ArrayRef>& operands, const JobOptions& options, v1::Job& job) {
  if (options.batch != 1) job.set_batch(options.batch);
  if (options.device) job.set_device(*options.device);
  for (const auto scalar : options.scalars) wire::ToWire(scalar, *job.add_scalars());
  for (const ArrayRef& array : operands) {
    v1::Operand& operand = *job.add_operands();
    operand.set_offset(array.offset);
    operand.mutable_offsets()->Add(array.offsets.begin(), array.offsets.end());
  }
}

HostOperands::HostOperands(Core& core, const WireProblem& problem,
                           const std::vector<ArrayRef>& operands, const JobOptions& options,
                           Connection* session)
    : arrays_(operands) {
  if (std::ranges::all_of(operands, [](const ArrayRef& array) { return array.host.empty(); }))
    return;
  description_ = DescribeUses(core, session, problem, operands, options);
  for (int i = 0; i < std::ssize(operands); ++i) {
    if (!operands[i].buffer) Add(i, operands[i]);
  }
  PackWherePossible(core, session, problem.plain, options);
  if (session != nullptr && session->is_local()) {
    for (Operand& operand : operands_) {
      if (operand.packed == nullptr) operand.segment = core.arrays.Find(operand.bytes);
    }
  }
  FormRegions();
}

void HostOperands::PackWherePossible(Core& core, Connection* session, const Problem& problem,
                                     const JobOptions& options) {
  size_t bytes = 0;
  for (const Operand& operand : operands_) bytes += operand.bytes.size();
  if (bytes < kLeastPackedBytes) return;
  auto compaction = Compact(problem, arrays_, options.batch, *description_, kDescribedOffset);
  if (!compaction) return;
  auto compact = std::make_shared<const WireProblem>(compaction->problem);
  auto uses = DescribeUses(core, session, *compact, arrays_, options);
  // Unpacking would change any element that the job leaves out.
  for (const Operand& operand : operands_) {
    const auto& packed = compaction->packed[operand.index];
    const v1::OperandUse& use = uses->operands(operand.index);
    if (packed && (use.end() - use.begin() != packed->dense_bytes() || !use.written_runs().empty()))
      return;
  }
  description_ = std::move(uses);
  compact_problem_ = std::move(compact);
  packed_ = std::move(compaction->packed);
  for (Operand& operand : operands_) {
    operand.use = &description_->operands(operand.index);
    const auto& packed = packed_[operand.index];
    if (!packed) continue;
    operand.packed = &*packed;
    operand.bytes = {packed->start(), static_cast<size_t>(packed->dense_bytes())};
    operand.offset = 0;
    operand.shift = -operand.use->begin();
  }
}

void HostOperands::Add(int index, const ArrayRef& array) {
  const v1::OperandUse& use = description_->operands(index);
  if (use.end() <= use.begin()) return;
  if (use.written() && !array.writable && !array.host.empty()) {
    throw Error(Code::kInvalidArgument,
                fmt::format("{}: the job writes it, but it is const", use.name()));
  }
  const int64_t element = SizeOf(static_cast<Type>(use.offset_type()));
  const int64_t offset = std::clamp(array.offset, -kLargestOffset, kLargestOffset);
  const int64_t shift = (offset - kDescribedOffset) * element;
  const int64_t begin = use.begin() + shift;
  const int64_t end = use.end() + shift;
  if (begin < 0 || end > std::ssize(array.host)) {
    throw Error(Code::kOutOfRange,
                fmt::format("{}: the job reaches bytes {} to {}, outside its {} bytes", use.name(),
                            begin, end, array.host.size()));
  }
  const int64_t skipped = begin / element;
  const std::span<std::byte> all(const_cast<std::byte*>(array.host.data()), array.host.size());
  operands_.push_back({.index = index,
                       .bytes = all.first(end).subspan(skipped * element),
                       .offset = offset - skipped,
                       .shift = shift - skipped * element,
                       .use = &use});
}

void HostOperands::FormRegions() {
  std::ranges::sort(operands_, {}, [](const Operand& operand) {
    return std::pair(operand.packed != nullptr, operand.bytes.data());
  });
  for (Operand& operand : operands_) {
    if (operand.segment) continue;
    const v1::OperandUse& use = *operand.use;
    if (regions_.empty() || operand.packed != nullptr ||
        operand.bytes.data() >= EndOf(regions_.back().bytes)) {
      const bool whole = use.written_runs().empty() && use.begin() + operand.shift == 0;
      regions_.push_back({.bytes = operand.bytes,
                          .overwritten = whole && use.written() && !use.needs_contents(),
                          .packed = operand.packed});
    } else {
      Region& joined = regions_.back();
      joined.bytes = {joined.bytes.data(), std::max(EndOf(joined.bytes), EndOf(operand.bytes))};
      joined.overwritten = false;
    }
    regions_.back().input |= use.needs_contents();
    regions_.back().output |= use.written();
    operand.region = regions_.size() - 1;
  }
}

bool HostOperands::WritesSharedInputs() const {
  return std::ranges::any_of(operands_, [&](const Operand& output) {
    return output.segment && output.use->written() &&
           std::ranges::any_of(operands_, [&](const Operand& input) {
             return input.use->needs_contents() && input.bytes.data() < EndOf(output.bytes) &&
                    output.bytes.data() < EndOf(input.bytes);
           });
  });
}

void HostOperands::CopyIn(size_t region, std::byte* copy) const {
  const Region& from = regions_[region];
  if (from.packed != nullptr) return from.packed->PackAll(copy);
  Copy(copy, from.bytes.data(), from.bytes.size());
}

void HostOperands::CopyBack(size_t region, const std::byte* copy) const {
  if (const auto* packed = regions_[region].packed) {
    if (regions_[region].output) packed->UnpackAll(copy);
    return;
  }
  for (const Operand& operand : operands_) {
    if (operand.segment || operand.region != region || !operand.use->written()) continue;
    const v1::OperandUse& use = *operand.use;
    std::byte* to = operand.bytes.data();
    const std::byte* from = copy + (to - regions_[region].bytes.data());
    if (use.written_runs().empty()) {
      const int64_t begin = use.begin() + operand.shift;
      Copy(to + begin, from + begin, use.end() - use.begin());
    }
    static constexpr std::array<int64_t, 1> kUnlisted = {0};
    const std::span<const int64_t> listed = arrays_[operand.index].offsets;
    for (const v1::Runs& runs : use.written_runs()) {
      for (const int64_t item : listed.empty() ? kUnlisted : listed) {
        const int64_t begin =
            runs.begin() + operand.shift + item * SizeOf(static_cast<Type>(use.offset_type()));
        CopyRuns(to + begin, from + begin, runs);
      }
    }
  }
}

}  // namespace kiln::client
