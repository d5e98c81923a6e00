find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLiteCpp REQUIRED)
kiln_library(kiln_cache absl::statusor absl::node_hash_map absl::hash OpenSSL::Crypto spdlog::spdlog SQLiteCpp)
