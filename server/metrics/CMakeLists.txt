find_package(PkgConfig REQUIRED)
# Debian's CMake package for prometheus-cpp asks for libraries that only its push client needs.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
kiln_library(kiln_metrics absl::status absl::statusor fmt::fmt PkgConfig::prometheus)
