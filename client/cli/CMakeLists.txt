find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

kiln_library(kiln_commands kiln kiln_cases kiln_npy fmt::fmt nlohmann_json::nlohmann_json)
add_executable(kiln_cli main.cc)
target_link_libraries(kiln_cli PRIVATE kiln_commands CLI11::CLI11)
target_compile_definitions(kiln_cli PRIVATE KILN_VERSION="${PROJECT_VERSION}")
set_target_properties(kiln_cli PROPERTIES OUTPUT_NAME kiln)
# CLI11 takes long to optimize, and runs once.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
