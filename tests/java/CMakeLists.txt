# The Java tests. Those with the label `heavy` download a framework, or run for long.
add_library(feedline_test_cuda MODULE support/cuda.c)
target_link_libraries(feedline_test_cuda PRIVATE test_support JNI::JNI)
add_library(feedline_test_arrow MODULE support/arrow.c)
target_include_directories(feedline_test_arrow PRIVATE ../c)
target_link_libraries(feedline_test_arrow PRIVATE JNI::JNI)
add_library(feedline_test_nfs MODULE support/nfs.c)

function(feedline_java_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${label}" RESOURCE_LOCK maven TIMEOUT 1200)
endfunction()

set(one_test -Dsurefire.failIfNoSpecifiedTests=false --also-make test)
feedline_java_test(java "" ${java}/mvn --projects core test)
feedline_java_test(java_soak heavy ${java}/mvn --projects core -DexcludedGroups= -Dgroups=soak test)
feedline_java_test(java_djl heavy
  ${java}/mvn --projects djl --activate-profiles engine -Dtest=FeedlineDatasetTest ${one_test})
feedline_java_test(java_serving heavy
  ${java}/mvn --projects :feedline-serving-sample -Dtest=ImageServiceTest ${one_test})
feedline_java_test(java_spark heavy
  ${java}/mvn --projects :feedline-spark-sample -Dtest=ShardedJobTest ${one_test})

feedline_java_test(java_package heavy
  ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target package_java)
feedline_java_test(java_jar heavy ${CMAKE_CURRENT_SOURCE_DIR}/test_jar.sh ${jar})
set_tests_properties(java_package PROPERTIES FIXTURES_SETUP jar)
set_tests_properties(java_jar PROPERTIES FIXTURES_REQUIRED jar)
