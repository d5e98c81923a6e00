find_package(OpenCL REQUIRED)
find_package(spdlog REQUIRED)
kiln_library(kiln_runtime kiln_plan kiln_cache absl::strings absl::cleanup OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})

# The runtime looks for this beside the running program.
add_executable(kilnd-compile compile_main.cc discovery.cc helper_channel.cc opencl.cc)
target_link_libraries(kilnd-compile PRIVATE kiln_core absl::strings spdlog::spdlog OpenCL::OpenCL ${CMAKE_DL_LIBS})
