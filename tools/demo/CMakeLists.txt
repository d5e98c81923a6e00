add_executable(kiln-demo demo.cc)
target_link_libraries(kiln-demo PRIVATE kiln)
