# The target `portable`: the library as every package ships it, in ${FEEDLINE_PORTABLE}.
find_package(Python 3.11 COMPONENTS Interpreter)
if(NOT Python_FOUND)
  return()
endif()

set(FEEDLINE_PORTABLE ${PROJECT_BINARY_DIR}/portable)
add_custom_command(OUTPUT ${FEEDLINE_PORTABLE}/libfeedline.so.1
  DEPENDS feedline ${PROJECT_SOURCE_DIR}/packaging/portable.py
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/packaging/portable.py $<TARGET_SONAME_FILE:feedline>
    ${PROJECT_BINARY_DIR} ${FEEDLINE_PORTABLE}
    --version ${PROJECT_VERSION} --nm ${CMAKE_NM} --strip ${CMAKE_STRIP}
  COMMENT "Making the portable library" VERBATIM)
add_custom_target(portable DEPENDS ${FEEDLINE_PORTABLE}/libfeedline.so.1)
