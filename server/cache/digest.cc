#include "server/cache/digest.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

namespace kiln::cache {

std::string Digest(std::initializer_list<std::string_view> parts) {
  std::string framed;
  for (const std::string_view part : parts) framed += fmt::format("{}:{}", part.size(), part);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(framed.data()), framed.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace kiln::cache
