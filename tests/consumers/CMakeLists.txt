# A program that finds Gleaner through CMake.  Set CMAKE_PREFIX_PATH to where it is installed.
cmake_minimum_required(VERSION 3.13)
project(consumer C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(GLEANER REQUIRED IMPORTED_TARGET gleaner)

add_executable(threads threads.c)
target_link_libraries(threads PRIVATE PkgConfig::GLEANER)
