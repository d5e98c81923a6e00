find_package(OpenCL REQUIRED)
kiln_library(kiln_runtime kiln_plan kiln_cache absl::strings absl::cleanup OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})

# The runtime looks for this beside the running program.
add_executable(kilnd-compile compile_main.cc)
target_link_libraries(kilnd-compile PRIVATE kiln_runtime)
