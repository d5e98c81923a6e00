find_package(OpenCL REQUIRED)
find_package(SQLite3 REQUIRED)

add_library(kiln_faults MODULE faults/faults.cc)
target_compile_definitions(kiln_faults PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_include_directories(kiln_faults PRIVATE ${OpenCL_INCLUDE_DIRS})
# It is loaded before any sanitizer's runtime.
target_compile_options(kiln_faults PRIVATE -fno-sanitize=all)
target_link_options(kiln_faults PRIVATE -fno-sanitize=all)

add_library(kiln_mixed_jobs STATIC load/mixed_jobs.cc)
target_link_libraries(kiln_mixed_jobs PUBLIC kiln)
add_executable(kiln-load load/main.cc)
target_link_libraries(kiln-load PRIVATE kiln_mixed_jobs)

kiln_test(reliability_test kiln_test_support kiln_mixed_jobs kiln_local kiln_stubs SQLite::SQLite3)
add_dependencies(reliability_test kiln_faults kiln-load)
