set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# A folder compiles as one unit, which makes a clean build several times faster. Turn it off while editing.
option(CMAKE_UNITY_BUILD "Compile each folder as one translation unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE)
  # With relative paths, a clone or a wheel reuses what another has compiled.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# The same objects go into the command, the shared library and the Python module.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition -fvisibility-inlines-hidden)

# Fused multiply-adds would make results differ between machines.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-restrict) # GCC 12 misfires on std::string concatenation (GCC bug 105329).
else()
  add_compile_options(-Wno-unknown-warning-option -Wno-deprecated-declarations) # In Debian's fmt and libstdc++.
endif()
if(RACKCAST_WERROR)
  add_compile_options(-Werror)
endif()
if(RACKCAST_SANITIZE STREQUAL "thread")
  set(CMAKE_CXX_FLAGS_RELEASE "-O0") # Its runs are short, so the build is what takes time.
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(RACKCAST_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-Og") # Compiles in 60% of the time of -O1.
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  if(NOT RACKCAST_FUZZ)
    # These check every access, which takes a quarter of the build. AddressSanitizer stops at a bad address anyway.
    list(APPEND sanitizers -fno-sanitize=null,alignment,pointer-overflow)
  endif()
  add_compile_options(${sanitizers} -D_GLIBCXX_ASSERTIONS -Wno-maybe-uninitialized)
  add_link_options(${sanitizers})
endif()
if(RACKCAST_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -gline-tables-only)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()
