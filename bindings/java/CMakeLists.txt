# The Java binding. CMake builds the native code and generates sources, and Maven compiles those.
find_package(Java 17 REQUIRED COMPONENTS Development)
find_package(JNI REQUIRED OPTIONAL_COMPONENTS JVM)
find_program(MAVEN mvn REQUIRED)
# A JDK that does not come with the system has its own list, without the system's authorities.
find_file(JAVA_TRUST_STORE cacerts PATHS /etc/ssl/certs/java /etc/pki/java NO_DEFAULT_PATH)

set(java ${PROJECT_BINARY_DIR}/java)
set(generated ${java}/generated/io/feedline)
file(MAKE_DIRECTORY ${generated})
configure_file(mvn.in ${java}/mvn @ONLY USE_SOURCE_PERMISSIONS)

feedline_swig(java ${java}/wrapper.c -noproxy -package io.feedline -outdir ${generated})
add_library(feedline_jni MODULE ${java}/wrapper.c)
target_include_directories(feedline_jni PRIVATE .)
target_link_libraries(feedline_jni PRIVATE feedline JNI::JNI)
set_target_properties(feedline_jni PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

feedline_generate(java ${generated} ${generated}/Fn.java ${generated}/PipelineOptions.java)
add_custom_target(feedline_java ALL DEPENDS feedline_jni ${generated}/Fn.java)
add_dependencies(feedline_java modules)

# USES_TERMINAL also keeps two runs of Maven from sharing its folders at once.
add_custom_target(lint_java COMMAND ${java}/mvn --quiet test-compile
  DEPENDS feedline_java USES_TERMINAL VERBATIM)

set(jar ${PROJECT_BINARY_DIR}/packages/feedline-${PROJECT_VERSION}.jar)
add_custom_target(package_java
  COMMAND ${java}/mvn --quiet --projects core,djl --activate-profiles release -Dmaven.test.skip
    package
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/add_libraries.sh ${jar} ${FEEDLINE_PORTABLE}
    $<TARGET_FILE:feedline_jni>
  DEPENDS feedline_java portable USES_TERMINAL VERBATIM)

set(classes ${java}/feedline/classes)
file(GLOB sources CONFIGURE_DEPENDS core/src/io/feedline/*.java)
add_custom_command(OUTPUT ${java}/compiled
  COMMAND ${java}/mvn --quiet --projects core compile
  COMMAND ${CMAKE_COMMAND} -E touch ${java}/compiled
  DEPENDS ${sources} ${java}/wrapper.c ${generated}/Fn.java USES_TERMINAL VERBATIM)
add_custom_target(java_classes DEPENDS feedline_java ${java}/compiled)

# The target `name` writes bin/`name`, which runs one source file against this build.
function(feedline_java_program name source)
  configure_file(program.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} @ONLY USE_SOURCE_PERMISSIONS)
  add_custom_target(${name} ALL DEPENDS java_classes)
endfunction()
feedline_java_program(evaluate_java samples/java/Evaluate.java)
feedline_java_program(deit_java samples/java/Deit.java)
feedline_java_program(quickstart_java samples/java/Quickstart.java)
feedline_java_program(bench_java bench/java/ImageTrain.java)
feedline_java_program(behaviours_java tests/languages/behaviours/Behaviours.java)
feedline_java_program(exchange_java tests/languages/exchange/Exchange.java)

if(FEEDLINE_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/java tests)
endif()
