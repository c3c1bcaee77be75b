# Builds under a sanitizer, and what keeps them quick to compile.

if(RINGWAY_SANITIZE)
  # The vptr check opens a pipe, and raises false alarms when descriptors run out.
  set(sanitizers_address -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  set(sanitizers_thread -fsanitize=thread)
  add_compile_options(${sanitizers_${RINGWAY_SANITIZE}} -fno-omit-frame-pointer)
  add_link_options(${sanitizers_${RINGWAY_SANITIZE}} -fuse-ld=lld)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
endif()

# Parsing these takes longer than compiling most files. Targets with the same options share one precompiled copy.
function(ringway_compile_with_common_headers target)
  string(MAKE_C_IDENTIFIER "headers${ARGN}" headers)
  if(NOT TARGET ${headers})
    add_library(${headers} OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
    target_compile_options(${headers} PRIVATE ${ARGN})
    target_link_libraries(${headers} PRIVATE fmt::fmt)
    target_precompile_headers(${headers} PRIVATE <algorithm> <array> <atomic> <chrono> <cmath> <filesystem> <functional>
                              <map> <memory> <mutex> <optional> <span> <string> <unordered_map> <vector>
                              <boost/intrusive/list.hpp> <fmt/format.h>)
  endif()
  target_compile_options(${target} PRIVATE ${ARGN})
  target_precompile_headers(${target} REUSE_FROM ${headers})
endfunction()

function(ringway_tune_sanitized target)
  if(NOT RINGWAY_SANITIZE)
    return()
  endif()
  # Only the layers with long loops repay optimising.
  set(options -O0)
  if(target MATCHES "^ringway_(base|http)$|^fuzz_")
    set(options -O1)
  elseif(target STREQUAL "ringway_ring")
    # The checks make small functions too large to inline, and the linker would pick another layer's slow copies.
    set(options -O1 -mllvm=-inline-threshold=1000)
  endif()
  # The layers with parsers tell the fuzzers what an input reached.
  if(RINGWAY_SANITIZE STREQUAL "address" AND target MATCHES "^ringway_(base|http|config|route|wire)$")
    list(APPEND options -fsanitize=fuzzer-no-link)
  endif()
  ringway_compile_with_common_headers(${target} ${options})
endfunction()
