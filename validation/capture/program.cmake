# The program itself, with CUDA and whichever of cuDNN, NCCL and MPI are found.

if(NOT CMAKE_CUDA_COMPILER)
  find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME
               PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(NOT CMAKE_CUDA_COMPILER)
  message(FATAL_ERROR "nvcc was not found: put the CUDA toolkit on PATH, or set CUDA_HOME")
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Every toolkit from 11.8 has these, and the PTX for 90 serves later GPUs.
  set(architectures 75-real 80-real 90)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE offered)
  foreach(architecture 70 100)
    if(offered MATCHES "sm_${architecture}")
      list(APPEND architectures ${architecture}-real)
    endif()
  endforeach()
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "GPU architectures to compile for" FORCE)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 11.8 REQUIRED)

add_executable(rackcast-capture main.cpp cuda/cuda_rig.cpp cuda/gemm.cpp cuda/memory.cpp cuda/nvml.cpp
               cuda/runtime.cpp cuda/timer.cpp cuda/worker.cpp cuda/fill_kernels.cu cuda/memory_kernels.cu
               cuda/pause_kernel.cu)
set_target_properties(rackcast-capture PROPERTIES CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON
                                                  CUDA_RUNTIME_LIBRARY None)
target_link_libraries(rackcast-capture PRIVATE capture_core CUDA::cudart CUDA::cublasLt ${CMAKE_DL_LIBS})

# capture_use(NAME HEADER CONDITION SOURCES...)
# Builds SOURCES against libNAME if it is wanted, found, and the preprocessor's CONDITION holds after HEADER.
# Besides NAME_ROOT and the toolkit, it looks in NVIDIA's wheels, where such nodes often have their only copy.
function(capture_use name header condition)
  string(TOUPPER ${name} upper)
  file(GLOB wheels $ENV{VIRTUAL_ENV}/lib/python3*/site-packages/nvidia/${name}
       $ENV{CONDA_PREFIX}/lib/python3*/site-packages/nvidia/${name})
  set(places HINTS ${${upper}_ROOT} ENV ${upper}_ROOT ENV ${upper}_HOME ${CUDAToolkit_BIN_DIR}/.. PATHS ${wheels})
  if(CAPTURE_${upper})
    find_path(${upper}_INCLUDE_DIR ${header} ${places} PATH_SUFFIXES include)
    find_library(${upper}_LIBRARY NAMES ${name} lib${name}.so.9 lib${name}.so.2 NAMES_PER_DIR ${places}
                 PATH_SUFFIXES lib lib64)
  endif()
  if(CAPTURE_${upper} AND ${upper}_INCLUDE_DIR AND ${upper}_LIBRARY)
    set(CMAKE_REQUIRED_INCLUDES ${${upper}_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
    set(CMAKE_REQUIRED_QUIET ON)
    unset(${upper}_IS_RECENT CACHE)
    check_cxx_source_compiles("#include <${header}>\nstatic_assert(${condition}, \"\");\nint main() {}"
                              ${upper}_IS_RECENT)
  endif()
  if(CAPTURE_${upper} AND ${upper}_IS_RECENT)
    message(STATUS "Using ${${upper}_LIBRARY}")
    target_sources(rackcast-capture PRIVATE ${ARGN})
    target_include_directories(rackcast-capture SYSTEM PRIVATE ${${upper}_INCLUDE_DIR})
    target_link_libraries(rackcast-capture PRIVATE ${${upper}_LIBRARY})
  else()
    message(STATUS "Building without ${name}; to use it, set ${upper}_ROOT to one with ${condition}")
    target_sources(rackcast-capture PRIVATE cuda/without_${name}.cpp)
  endif()
endfunction()

include(CheckCXXSourceCompiles)
capture_use(cudnn cudnn_version.h "CUDNN_MAJOR >= 9" cuda/attention.cpp cuda/cudnn_graph.cpp)
capture_use(nccl nccl.h "NCCL_VERSION_CODE >= 21300" cuda/nccl.cpp)

# cuDNN opens NVRTC by name to compile attention, and NVRTC opens its builtins so. The program's run path serves
# neither search, so a toolkit off the loader's path is found only if both are loaded already.
if(CUDNN_IS_RECENT)
  get_filename_component(nvrtc_folder "${CUDA_nvrtc_LIBRARY}" DIRECTORY)
  set(builtins libnvrtc-builtins.so.${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR})
  find_library(NVRTC_BUILTINS_LIBRARY NAMES nvrtc-builtins ${builtins} NAMES_PER_DIR HINTS ${nvrtc_folder})
  if(CUDA_nvrtc_LIBRARY AND NVRTC_BUILTINS_LIBRARY)
    target_link_libraries(rackcast-capture PRIVATE -Wl,--push-state,--no-as-needed ${CUDA_nvrtc_LIBRARY}
                                                   ${NVRTC_BUILTINS_LIBRARY} -Wl,--pop-state)
  else()
    message(WARNING "The toolkit lacks NVRTC or its builtins: attention will fail unless cuDNN finds its own")
  endif()
endif()

if(CAPTURE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
endif()
if(CAPTURE_MPI AND MPI_CXX_FOUND)
  target_sources(rackcast-capture PRIVATE mpi/mpi_team.cpp)
  target_link_libraries(rackcast-capture PRIVATE MPI::MPI_CXX)
else()
  target_sources(rackcast-capture PRIVATE mpi/without_mpi.cpp)
endif()
