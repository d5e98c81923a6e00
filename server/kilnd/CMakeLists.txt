find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(kilnd ${sources})
target_link_libraries(kilnd PRIVATE kiln_service kiln_metrics kiln_cases CLI11::CLI11
                                    nlohmann_json::nlohmann_json spdlog::spdlog PkgConfig::toml)
# Optimising the parser would take longer than building the rest of this folder.
set_source_files_properties(settings.cc PROPERTIES COMPILE_OPTIONS -O0
                            COMPILE_DEFINITIONS KILN_VERSION="${PROJECT_VERSION}")
