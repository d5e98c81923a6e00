foreach(name install package chart monitoring grpcurl)
  add_test(NAME ${name}_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(${name}_test PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
