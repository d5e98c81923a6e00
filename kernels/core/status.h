// Shorthands for returning absl::Status.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string_view>
#include <utility>

#define KILN_RETURN_IF_ERROR(expression)                              \
  do {                                                                \
    if (absl::Status kiln_status = (expression); !kiln_status.ok()) { \
      return kiln_status;                                             \
    }                                                                 \
  } while (false)

#define KILN_JOIN_TOKENS(a, b) a##b
#define KILN_JOIN(a, b) KILN_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration.
#define KILN_ASSIGN_OR_RETURN(target, ...)               \
  auto KILN_JOIN(kiln_result, __LINE__) = (__VA_ARGS__); \
  if (!KILN_JOIN(kiln_result, __LINE__).ok()) {          \
    return KILN_JOIN(kiln_result, __LINE__).status();    \
  }                                                      \
  target = *std::move(KILN_JOIN(kiln_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace kiln {

// INVALID_ARGUMENT in the form "field: reason".
template <typename... Args>
absl::Status Invalid(std::string_view field, fmt::format_string<Args...> reason, Args&&... args) {
  return absl::InvalidArgumentError(
      fmt::format("{}: {}", field, fmt::format(reason, std::forward<Args>(args)...)));
}

}  // namespace kiln
