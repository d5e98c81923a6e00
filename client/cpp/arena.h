// Memory that can be shared with a local daemon.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "proto/local/memory.h"

namespace kiln::client {

class Link;

// One memfd, cut into blocks. Thread-safe.
class Segment {
 public:
  Segment(size_t bytes, bool for_children);
  ~Segment();

  std::span<std::byte> bytes() const { return mapping_.bytes(); }
  int descriptor() const { return memfd_.get(); }

  std::optional<size_t> Take(size_t size);
  void Give(size_t offset, size_t size);
  // Since when no block is taken.
  std::optional<std::chrono::steady_clock::time_point> IdleSince();

  // These belong to Connection::RegionOf.
  std::mutex attachment_mutex;
  std::weak_ptr<Link> attached_to;
  uint64_t region = 0;
  std::function<void()> detach;

 private:
  local::Descriptor memfd_;
  local::Mapping mapping_;
  std::mutex mutex_;
  // Sizes by offset.
  std::map<size_t, size_t> free_;
  size_t taken_ = 0;
  std::optional<std::chrono::steady_clock::time_point> idle_since_;
};

class Block {
 public:
  Block(std::shared_ptr<Segment> segment, size_t offset, size_t size, bool fresh)
      : segment(std::move(segment)), offset(offset), size(size), fresh(fresh) {}
  ~Block() { segment->Give(offset, size); }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  std::byte* data() const { return segment->bytes().data() + offset; }

  const std::shared_ptr<Segment> segment;
  const size_t offset;
  const size_t size;
  // It has never been used, and so holds zeros.
  const bool fresh;
};

// Thread-safe. Blocks may outlive it.
class Arena {
 public:
  static constexpr size_t kAlignment = 256;
  struct Options {
    // A segment up to this size is kept for the next block, as making and pinning one is slow.
    size_t kept_bytes = 0;
    // Whether a forked child can still use the memory.
    bool for_children = false;
  };

  explicit Arena(Options options) : options_(options) {}

  std::shared_ptr<Block> Allocate(size_t bytes);
  // The segment that holds all of `bytes`, or null.
  std::shared_ptr<Segment> Find(std::span<const std::byte> bytes);

 private:
  using Segments = std::vector<std::shared_ptr<Segment>>;

  void DropIdle(std::chrono::seconds idle, size_t larger_than, Segments& dropped);

  const Options options_;
  std::mutex mutex_;
  // Smallest first.
  Segments kept_;
  std::map<const std::byte*, std::weak_ptr<Segment>, std::greater<>> by_address_;
};

}  // namespace kiln::client
