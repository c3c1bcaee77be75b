pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.43)
ringway_library(wire PUBLIC ringway_io ringway_http ringway_config PRIVATE PkgConfig::nghttp2)

# Distributions backport the limits on floods of resets and CONTINUATION, so the version does not tell.
include(CheckCXXSymbolExists)
foreach(limit IN ITEMS max_continuations stream_reset_rate_limit)
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::nghttp2)
  check_cxx_symbol_exists(nghttp2_option_set_${limit} nghttp2/nghttp2.h nghttp2_has_${limit})
  if(NOT nghttp2_has_${limit})
    message(FATAL_ERROR "This nghttp2 lacks its ${limit} defence; upgrade it")
  endif()
endforeach()
