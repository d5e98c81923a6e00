find_package(OpenSSL REQUIRED)
kiln_library(kiln_auth absl::status absl::statusor absl::strings fmt::fmt OpenSSL::Crypto)
