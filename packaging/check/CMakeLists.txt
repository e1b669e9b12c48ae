# A user's project, which check.sh builds against the C archive.
cmake_minimum_required(VERSION 3.26)
project(Evaluate C)
find_package(Feedline 0.1 REQUIRED)
add_executable(evaluate evaluate.c)
target_link_libraries(evaluate PRIVATE Feedline::feedline z)
