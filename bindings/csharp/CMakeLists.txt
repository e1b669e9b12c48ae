# The C# binding with its tests, samples and benchmark, all in ${PROJECT_BINARY_DIR}/csharp/bin.
find_program(DOTNET dotnet REQUIRED)
set(folder ${PROJECT_BINARY_DIR}/csharp)

file(MAKE_DIRECTORY ${folder}/generated)
feedline_swig(csharp ${folder}/wrapper.c
  -namespace Feedline.Interop -dllimport feedline_csharp -outdir ${folder}/generated
  -outfile Native.cs -DSWIG_CSHARP_NO_EXCEPTION_HELPER -DSWIG_CSHARP_NO_STRING_HELPER
  -DSWIG_CSHARP_NO_IMCLASS_STATIC_CONSTRUCTOR)
feedline_generate(csharp ${folder}/generated ${folder}/generated/Fn.cs)

add_library(feedline_csharp MODULE ${folder}/wrapper.c)
target_link_libraries(feedline_csharp PRIVATE feedline)
set_target_properties(feedline_csharp PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder}/bin)

set(projects ${CMAKE_CURRENT_SOURCE_DIR}/Feedline.csproj)
set(patterns *.cs *.csproj Common.*)
if(FEEDLINE_TESTS)
  set(programs ${PROJECT_SOURCE_DIR}/samples/csharp ${PROJECT_SOURCE_DIR}/tests/csharp
    ${PROJECT_SOURCE_DIR}/bench/csharp ${PROJECT_SOURCE_DIR}/tests/languages)
  foreach(program IN LISTS programs)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${program}/*.csproj)
    list(APPEND projects ${found})
    list(APPEND patterns ${program}/*.cs ${program}/*.csproj)
  endforeach()
endif()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})

# One MSBuild process builds them all, and no server outlives it.
file(CONFIGURE OUTPUT ${folder}/all.proj @ONLY CONTENT [[
<Project DefaultTargets="Build">
  <Target Name="Restore"><MSBuild Projects="@projects@" Targets="Restore" /></Target>
  <Target Name="Build"><MSBuild Projects="@projects@" /></Target>
</Project>
]])
set(msbuild ${DOTNET} msbuild -nologo -verbosity:quiet -maxCpuCount:1 -nodeReuse:false
  -p:UseSharedCompilation=false -p:BuildFolder=${folder} -p:Version=${PROJECT_VERSION}
  -p:DirectoryBuildPropsPath=${CMAKE_CURRENT_SOURCE_DIR}/Common.props)

# Nothing here depends on the library's code, so most changes to it do not start dotnet.
add_custom_command(OUTPUT ${folder}/built
  DEPENDS ${sources} ${folder}/wrapper.c ${folder}/generated/Fn.cs
  COMMAND ${msbuild} -restore ${folder}/all.proj
  COMMAND ${CMAKE_COMMAND} -E touch ${folder}/built
  COMMENT "Building the C# projects" VERBATIM)
add_custom_target(csharp ALL DEPENDS ${folder}/built)
add_dependencies(csharp feedline_csharp modules)

add_custom_target(lint_csharp
  COMMAND ${msbuild} -restore -p:RunAnalyzers=true ${folder}/all.proj VERBATIM)
add_dependencies(lint_csharp csharp)

add_custom_target(package_csharp
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}/native
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${FEEDLINE_PORTABLE} ${folder}/native
  COMMAND ${CMAKE_STRIP} -o ${folder}/native/libfeedline_csharp.so $<TARGET_FILE:feedline_csharp>
  COMMAND patchelf --force-rpath --set-rpath $ORIGIN ${folder}/native/libfeedline_csharp.so
  COMMAND ${msbuild} -t:Pack -p:NoBuild=true -p:PackageOutputPath=${PROJECT_BINARY_DIR}/packages
    ${CMAKE_CURRENT_SOURCE_DIR}/Feedline.csproj
  VERBATIM)
add_dependencies(package_csharp csharp portable)

if(FEEDLINE_TESTS)
  add_library(model MODULE ${PROJECT_SOURCE_DIR}/samples/csharp/ZeroCopy/model.c)
  add_library(number_stream MODULE ${PROJECT_SOURCE_DIR}/tests/csharp/number_stream.c)
  target_include_directories(number_stream PRIVATE ${PROJECT_SOURCE_DIR}/tests/c)
  set_target_properties(model number_stream PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder}/bin)
  add_dependencies(csharp model number_stream sample_plugin)

  file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/bench_csharp
    CONTENT "#!/bin/sh\nexec '${DOTNET}' '${folder}/bin/Bench.dll' \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

  add_test(NAME csharp COMMAND ${DOTNET} ${folder}/bin/Tests.dll)
  add_test(NAME csharp_soak COMMAND ${DOTNET} ${folder}/bin/Tests.dll Soak)
  set_tests_properties(csharp csharp_soak PROPERTIES TIMEOUT 600)
  set_tests_properties(csharp_soak PROPERTIES LABELS heavy)
endif()
