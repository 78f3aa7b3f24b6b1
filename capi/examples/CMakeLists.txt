# cmake -S capi/examples -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(anyroc_examples C CXX)

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 11)
add_compile_options(-Wall -Wextra -Werror)

find_package(anyroc 0.1 REQUIRED)

add_executable(saxpy saxpy.c)
target_link_libraries(saxpy anyroc::anyroc)

add_executable(saxpy_static saxpy.c)
target_link_libraries(saxpy_static anyroc::static)

add_executable(tensile_sgemm tensile_sgemm.cpp)
target_link_libraries(tensile_sgemm anyroc::anyroc)

# This one calls HIP itself, so it needs HIP's headers and library.
find_path(HIP_HEADERS hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
find_library(HIP_LIBRARY amdhip64 HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES lib)
if(HIP_HEADERS AND HIP_LIBRARY)
  add_executable(hip_stream hip_stream.cpp)
  target_compile_definitions(hip_stream PRIVATE __HIP_PLATFORM_AMD__)
  target_include_directories(hip_stream SYSTEM PRIVATE "${HIP_HEADERS}")
  target_link_libraries(hip_stream anyroc::anyroc "${HIP_LIBRARY}")
endif()
