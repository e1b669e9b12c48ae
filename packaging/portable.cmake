# The target `portable`: the library as every package ships it, in ${FEEDLINE_PORTABLE}.
find_package(Python 3.11 COMPONENTS Interpreter)
if(NOT Python_FOUND)
  return()
endif()

set(FEEDLINE_PORTABLE ${PROJECT_BINARY_DIR}/portable)
add_custom_command(OUTPUT ${FEEDLINE_PORTABLE}/libfeedline.so.1
  DEPENDS feedline ${CMAKE_CURRENT_LIST_DIR}/portable.py ${CMAKE_CURRENT_LIST_DIR}/notices.py
  COMMAND Python::Interpreter ${CMAKE_CURRENT_LIST_DIR}/portable.py $<TARGET_SONAME_FILE:feedline>
    ${PROJECT_BINARY_DIR} ${FEEDLINE_PORTABLE}
    --version ${PROJECT_VERSION} --nm ${CMAKE_NM} --strip ${CMAKE_STRIP}
  COMMENT "Making the portable library" VERBATIM)
add_custom_target(portable DEPENDS ${FEEDLINE_PORTABLE}/libfeedline.so.1)

# The target `package_NAME`: a module's four packages, in <build>/packages.
get_property(modules GLOBAL PROPERTY FEEDLINE_MODULES)
foreach(name IN LISTS modules)
  add_custom_target(package_${name}
    COMMAND Python::Interpreter ${CMAKE_CURRENT_LIST_DIR}/portable.py
      $<TARGET_FILE:feedline_${name}> ${PROJECT_BINARY_DIR} ${FEEDLINE_PORTABLE}-${name}
      --version ${PROJECT_VERSION} --nm ${CMAKE_NM} --strip ${CMAKE_STRIP}
      --module-of $<TARGET_SONAME_FILE:feedline>
    COMMAND Python::Interpreter ${CMAKE_CURRENT_LIST_DIR}/module_packages.py
      ${name} ${PROJECT_VERSION} ${FEEDLINE_PORTABLE}-${name} ${PROJECT_BINARY_DIR}/packages
    COMMENT "Packing the ${name} module" VERBATIM)
endforeach()
