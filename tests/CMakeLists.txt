find_package(GTest REQUIRED)
kiln_add_folders(*)
