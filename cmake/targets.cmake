# Compiler settings, and the shape that every library shares.

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
if(RINGWAY_WERROR)
  add_compile_options(-Werror)
endif()

# All of the current folder's sources, as the library ringway_<name>. The arguments go to target_link_libraries.
function(ringway_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(ringway_${name} STATIC ${sources})
  target_include_directories(ringway_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(ringway_${name} ${ARGN})
endfunction()
