find_package(GTest REQUIRED)
# Halves the time that GoogleTest takes to compile.
add_compile_options(-O1)
kiln_add_folders(*)
