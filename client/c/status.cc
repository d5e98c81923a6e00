#include "client/c/status.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <new>

namespace kiln::c {
namespace {

struct StatusText {
  kilnStatus_t status;
  const char* name;
  const char* meaning;
};

#define KILN_STATUS_TEXT(name, meaning) \
  StatusText { KILN_STATUS_##name, "KILN_STATUS_" #name, meaning }
constexpr std::array kTexts = {
    KILN_STATUS_TEXT(SUCCESS, "success"),
    KILN_STATUS_TEXT(NOT_INITIALIZED, "no daemon serves this process, or the handle is null"),
    KILN_STATUS_TEXT(ALLOC_FAILED, "out of memory, or over a quota"),
    KILN_STATUS_TEXT(INVALID_VALUE, "an argument is invalid"),
    KILN_STATUS_TEXT(ARCH_MISMATCH, "the device lacks a feature"),
    KILN_STATUS_TEXT(MAPPING_ERROR, "device memory is out of reach"),
    KILN_STATUS_TEXT(EXECUTION_FAILED, "the job failed"),
    KILN_STATUS_TEXT(NOT_SUPPORTED, "not supported"),
    KILN_STATUS_TEXT(INTERNAL_ERROR, "internal error"),
};

const StatusText& TextOf(kilnStatus_t status) {
  const auto found = std::ranges::find(kTexts, status, &StatusText::status);
  return found == kTexts.end() ? kTexts.back() : *found;
}

kilnStatus_t StatusOf(Code code) {
  switch (code) {
    case Code::kInvalidArgument:
    case Code::kOutOfRange:
    case Code::kNotFound:
      return KILN_STATUS_INVALID_VALUE;
    case Code::kResourceExhausted:
      return KILN_STATUS_ALLOC_FAILED;
    case Code::kUnavailable:
    case Code::kUnauthenticated:
    case Code::kPermissionDenied:
      return KILN_STATUS_NOT_INITIALIZED;
    case Code::kUnimplemented:
      return KILN_STATUS_NOT_SUPPORTED;
    default:
      return KILN_STATUS_EXECUTION_FAILED;
  }
}

thread_local std::array<char, 1024> last_message;

kilnStatus_t Failure(kilnStatus_t status, const char* message) {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return status;
}

}  // namespace

const Client& Connection() {
  // Never destroyed: programs free device memory from their own destructors.
  static const Client& client = *new Client;
  return client;
}

void Require(bool condition, const char* parameter, const char* reason) {
  if (!condition) throw Error(Code::kInvalidArgument, std::string(parameter) + ": " + reason);
}

kilnStatus_t CurrentFailure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return Failure(StatusOf(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return Failure(KILN_STATUS_ALLOC_FAILED, "out of host memory");
  } catch (const std::exception& error) {
    return Failure(KILN_STATUS_INTERNAL_ERROR, error.what());
  }
}

KILN_API const char* kilnGetStatusName(kilnStatus_t status) { return TextOf(status).name; }
KILN_API const char* kilnGetStatusString(kilnStatus_t status) { return TextOf(status).meaning; }
KILN_API const char* kilnGetErrorString(kilnError_t error) { return TextOf(error).meaning; }
KILN_API const char* kilnGetLastMessage() { return last_message.data(); }

}  // namespace kiln::c
