find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(kilnd ${sources})
target_link_libraries(kilnd PRIVATE kiln_service kiln_metrics kiln_cases CLI11::CLI11
                                    nlohmann_json::nlohmann_json spdlog::spdlog)
# Optimising the parser would take longer than building the rest of this folder.
set_source_files_properties(settings.cc PROPERTIES COMPILE_OPTIONS -O0
                            COMPILE_DEFINITIONS KILN_VERSION="${PROJECT_VERSION}")
