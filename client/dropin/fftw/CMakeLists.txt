file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kiln_fftw3 SHARED ${sources})
target_link_libraries(kiln_fftw3 PRIVATE kiln kiln_host ${CMAKE_DL_LIBS})
target_link_options(kiln_fftw3 PRIVATE LINKER:-Bsymbolic-functions
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(kiln_fftw3 PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
