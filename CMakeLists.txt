cmake_minimum_required(VERSION 3.25)
project(kiln VERSION 0.1.0 DESCRIPTION "FFT and BLAS compute service" LANGUAGES C CXX)

option(KILN_BUILD_TESTS "Build the tests and the benchmark" ON)
set(KILN_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

include(GNUInstallDirs)
include(cmake/settings.cmake)
include(cmake/targets.cmake)

find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)

kiln_add_folders(kernels proto server client tools)
if(KILN_BUILD_TESTS)
  enable_testing()
  kiln_add_folders(tests)
endif()
kiln_add_folders(deploy)
