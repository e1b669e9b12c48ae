# What the bindings' builds share: running SWIG, and generating the typed operator functions.
if(NOT FEEDLINE_LANGUAGES)
  return()
endif()
find_package(SWIG 4.3 REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

# Writes `language`'s C wrapper to `wrapper`. Further arguments go to SWIG.
function(feedline_swig language wrapper)
  set(folder ${PROJECT_SOURCE_DIR}/swig)
  add_custom_command(OUTPUT ${wrapper} DEPFILE ${wrapper}.d
    COMMAND ${SWIG_EXECUTABLE} -${language} -Werror -MMD -MF ${wrapper}.d -I${folder}
      -I${PROJECT_SOURCE_DIR}/capi/include ${ARGN} -o ${wrapper} ${folder}/feedline.i
    COMMENT "Running SWIG for ${language}" VERBATIM)
endfunction()

# It is touched only when it changes, so that most changes to the library regenerate nothing.
set(FEEDLINE_SCHEMAS ${PROJECT_BINARY_DIR}/schemas.json)
add_custom_command(OUTPUT ${FEEDLINE_SCHEMAS} DEPENDS feedline
  COMMAND Python::Interpreter -B -m generate.schemas $<TARGET_FILE:feedline> ${FEEDLINE_SCHEMAS}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/swig COMMENT "Reading the schemas" VERBATIM)
add_custom_target(schemas DEPENDS ${FEEDLINE_SCHEMAS})

# Runs `python -m generate.<generator> SCHEMAS destination`, which makes the further arguments.
function(feedline_generate generator destination)
  set(folder ${PROJECT_SOURCE_DIR}/swig/generate)
  add_custom_command(OUTPUT ${ARGN}
    DEPENDS schemas ${FEEDLINE_SCHEMAS} ${folder}/schemas.py ${folder}/${generator}.py
    COMMAND Python::Interpreter -B -m generate.${generator} ${FEEDLINE_SCHEMAS} ${destination}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/swig COMMENT "Generating ${generator}" VERBATIM)
endfunction()
