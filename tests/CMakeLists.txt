find_package(GTest REQUIRED)
# Halves the time that GoogleTest takes to compile.
add_compile_options(-O1)

# One copy of GoogleTest keeps the bundle small.
add_library(kiln_test_main SHARED test_main.cc)
target_link_libraries(kiln_test_main PRIVATE -Wl,--whole-archive GTest::gmock GTest::gtest -Wl,--no-whole-archive)

kiln_add_folders(*)
