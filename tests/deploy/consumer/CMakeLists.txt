cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES C CXX)
find_package(kiln 0.1 REQUIRED)

add_executable(transform transform.cc)
target_link_libraries(transform PRIVATE kiln::kiln)
