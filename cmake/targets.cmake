# Compiler settings, and the shape that every library shares.

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
# At -O3, GCC 12 sees overlapping copies in std::string's own code (its bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options($<$<CONFIG:Release>:-Wno-restrict>)
endif()
if(RINGWAY_WERROR)
  add_compile_options(-Werror)
endif()

# Profile-guided optimisation of the layers that carry traffic. What training did not reach is optimised as usual.
set(RINGWAY_PROFILE_generate -fprofile-generate -fprofile-update=prefer-atomic)
set(RINGWAY_PROFILE_use -fprofile-use -fprofile-partial-training -Wno-missing-profile -Wno-coverage-mismatch)
# With a profile, GCC turns short copies into `rep movs`, which is slower than calling memcpy.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND RINGWAY_PROFILE_use -mstringop-strategy=libcall)
endif()

# All of the current folder's sources, as the library ringway_<name>. The arguments go to target_link_libraries.
function(ringway_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(ringway_${name} STATIC ${sources})
  target_include_directories(ringway_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(ringway_${name} ${ARGN})
  ringway_tune_sanitized(ringway_${name})
  if(RINGWAY_PROFILE AND NOT name MATCHES "config|control|cli")
    target_compile_options(ringway_${name} PRIVATE ${RINGWAY_PROFILE_${RINGWAY_PROFILE}})
    target_link_options(ringway_${name} INTERFACE $<$<STREQUAL:${RINGWAY_PROFILE},generate>:-fprofile-generate>)
  endif()
endfunction()
