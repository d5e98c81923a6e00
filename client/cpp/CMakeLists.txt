file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kiln SHARED ${sources})
target_link_libraries(kiln PRIVATE kiln_proto kiln_local kiln_host kiln_core kiln_signature)
target_link_options(kiln PRIVATE LINKER:--as-needed LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(kiln PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
