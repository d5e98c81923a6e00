// The daemon's end of a ring, against a client that first keeps the rules and then breaks them.
#include "proto/local/ring.h"

#include <deque>
#include <memory>

#include "proto/local/socket.h"
#include "tests/fuzz/input.h"

namespace kiln::fuzz {
namespace {

using local::kRingSlots;

class Game {
 public:
  void Play(Input& input) {
    switch (input.Below(8)) {
      case 0:
      case 1:
        return Write(input);
      case 2:
      case 3:
        return Take(1 + input.Below(256));
      case 4:
        return Complete(input);
      case 5:
        return Read();
      default:
        if (input.OneIn(4)) Damage(input);
    }
  }

 private:
  void Write(Input& input) {
    const int count = input.OneIn(8) ? input.Below(256) : 1;
    const size_t length = 1 + input.Bytes(1) * (count == 1 ? input.Below(8) : 1);
    for (int i = 0; i < count; ++i) {
      if (unwritten_.empty())
        unwritten_ = sent_.emplace_back(length, static_cast<char>(sent_.size()));
      unwritten_ = std::string(client_.Write(unwritten_));
    }
  }

  void Take(int count) {
    static Count taken{"requests taken"};
    for (bool busy = false; count > 0; --count) {
      const bool was_broken = server_.broken();
      const std::optional<std::string_view> request = server_.Take(busy);
      if (!request) return;
      ++taken.value;
      Require(!was_broken, "a broken ring gives nothing");
      Require(++taken_ - completed_ <= kRingSlots, "requests in flight are bounded");
      Require(request->size() <= local::kMaxMessageBytes, "a request is bounded");
      const auto* shared = reinterpret_cast<const char*>(memory_.get());
      Require(request->data() < shared || request->data() >= shared + sizeof(*memory_),
              "a request is a copy");
      Require(damaged_ || *request == sent_.at(taken_ - 1), "requests arrive whole and in order");
    }
  }

  void Complete(Input& input) {
    const std::string message(input.Bytes(1) * 4, 'm');
    for (int count = input.Below(256); count > 0 && completed_ < taken_; --count) {
      // An honest client never leaves more than a ring of completions unread.
      if (completed_ - read_ >= kRingSlots) Read();
      server_.Complete({.id = completed_++, .message = message});
    }
  }

  void Read() {
    for (; const auto completion = client_.Read(); ++read_) {
      Require(damaged_ || completion->id == read_, "completions arrive in order");
    }
  }

  // Most of it aims at the slots that the daemon reads next.
  void Damage(Input& input) {
    damaged_ = true;
    if (input.OneIn(4)) {
      const size_t place = input.Bytes(3) % sizeof(*memory_);
      reinterpret_cast<uint8_t*>(memory_.get())[place] = input.Bytes(1);
      return;
    }
    const uint32_t position = memory_->slots_taken + input.Below(4);
    local::RingMemory::RequestSlot& slot = memory_->requests[position % kRingSlots];
    slot.sequence = input.OneIn(4) ? input.Bytes(4) : position + 1;
    slot.size = input.Bytes(1 + input.Below(2));
    slot.more = input.Below(3);
  }

  std::unique_ptr<local::RingMemory> memory_ = std::make_unique<local::RingMemory>();
  local::RingServer server_{*memory_};
  local::RingClient client_{*memory_, -1};
  std::deque<std::string> sent_;
  std::string unwritten_;
  uint64_t taken_ = 0;
  uint64_t completed_ = 0;
  uint64_t read_ = 0;
  bool damaged_ = false;
};

}  // namespace
}  // namespace kiln::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kiln::fuzz::Game game;
  for (kiln::fuzz::Input input(data, size); !input.empty();) game.Play(input);
  return 0;
}
