# What makes a memory error harder to exploit, in every build but those for debugging.
if(CMAKE_BUILD_TYPE STREQUAL "Debug")
  return()
endif()

# Some compilers define _FORTIFY_SOURCE themselves.
add_compile_options(-fPIE -fno-plt -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3)
add_link_options(-pie LINKER:-z,relro,-z,now,-z,noexecstack)

# These depend on the processor.
include(CheckCXXCompilerFlag)
foreach(flag IN ITEMS -fstack-clash-protection -fcf-protection -mbranch-protection=standard)
  string(MAKE_C_IDENTIFIER "has${flag}" supported)
  check_cxx_compiler_flag(${flag} ${supported})
  if(${supported})
    add_compile_options(${flag})
  endif()
endforeach()
