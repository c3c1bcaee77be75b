find_package(GTest REQUIRED)
include(GoogleTest)

# One program for each layer that has a folder here.
foreach(layer IN LISTS RINGWAY_LAYERS)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_test ${sources})
    target_link_libraries(${layer}_test PRIVATE ringway_${layer} GTest::gmock GTest::gtest_main)
    target_compile_definitions(${layer}_test PRIVATE RINGWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    # Optimising test bodies takes longer than it saves.
    target_compile_options(${layer}_test PRIVATE -O0 -g1 -fno-lto)
    ringway_tune_sanitized(${layer}_test)
    gtest_discover_tests(${layer}_test TEST_PREFIX ${layer}. DISCOVERY_MODE PRE_TEST)
  endif()
endforeach()

add_subdirectory(fuzz)
