# One module for each peer whose library is installed.
function(kiln_bench_peer name)
  add_library(kiln_bench_${name} MODULE ${name}.cc)
  target_link_libraries(kiln_bench_${name} PRIVATE kiln_bench_workload ${ARGN})
  target_compile_definitions(kiln_bench_${name} PRIVATE CL_TARGET_OPENCL_VERSION=120)
  # The peers do their work in their own libraries and kernels.
  target_compile_options(kiln_bench_${name} PRIVATE -O0)
  add_dependencies(kiln-bench kiln_bench_${name})
endfunction()

find_package(OpenCL REQUIRED)
find_package(CUDAToolkit QUIET)
pkg_check_modules(openblas QUIET IMPORTED_TARGET openblas)
find_library(FFTW_THREADS fftw3_threads)
find_library(FFTWF_THREADS fftw3f_threads)
find_library(CLFFT_LIBRARY clFFT)
find_library(CLBLAST_LIBRARY clblast)
find_path(VKFFT_INCLUDE vkFFT.h)

if(TARGET CUDA::cufft AND TARGET CUDA::cublas AND CUDAToolkit_NVCC_EXECUTABLE)
  add_custom_command(
    OUTPUT elementwise.o
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -O2 -Xcompiler -fPIC -I${PROJECT_SOURCE_DIR}
            -gencode arch=compute_75,code=compute_75 -gencode arch=compute_90,code=sm_90
            -c ${CMAKE_CURRENT_SOURCE_DIR}/elementwise.cu -o elementwise.o
    DEPENDS elementwise.cu elementwise.h)
  kiln_bench_peer(cufft CUDA::cufft CUDA::cublas CUDA::cudart)
  target_sources(kiln_bench_cufft PRIVATE composition.cc elementwise.o)
endif()
if(TARGET CUDA::cublas)
  kiln_bench_peer(cublas CUDA::cublas CUDA::cudart)
endif()
if(VKFFT_INCLUDE)
  kiln_bench_peer(vkfft OpenCL::OpenCL)
  target_include_directories(kiln_bench_vkfft SYSTEM PRIVATE ${VKFFT_INCLUDE})
  target_compile_definitions(kiln_bench_vkfft PRIVATE VKFFT_BACKEND=3)
endif()
if(CLFFT_LIBRARY)
  kiln_bench_peer(clfft ${CLFFT_LIBRARY} OpenCL::OpenCL)
endif()
if(CLBLAST_LIBRARY)
  kiln_bench_peer(clblast ${CLBLAST_LIBRARY} OpenCL::OpenCL)
endif()
if(FFTW_THREADS AND FFTWF_THREADS)
  kiln_bench_peer(fftw ${FFTW_THREADS} ${FFTWF_THREADS})
endif()
if(openblas_FOUND)
  kiln_bench_peer(openblas PkgConfig::openblas)
endif()
