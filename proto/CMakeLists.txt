find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB protos CONFIGURE_DEPENDS kiln/v1/*.proto)
foreach(proto ${protos})
  get_filename_component(name ${proto} NAME_WE)
  list(APPEND messages ${generated}/kiln/v1/${name}.pb.cc ${generated}/kiln/v1/${name}.pb.h)
endforeach()
set(stubs ${generated}/kiln/v1/kiln.grpc.pb.cc ${generated}/kiln/v1/kiln.grpc.pb.h)
add_custom_command(
  OUTPUT ${messages} ${stubs}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated}
          --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${protos}
  DEPENDS ${protos})

kiln_library(kiln_proto protobuf::libprotobuf PkgConfig::grpc absl::status absl::statusor
             absl::synchronization fmt::fmt)
target_sources(kiln_proto PRIVATE ${messages})
set_source_files_properties(${messages} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(kiln_stubs STATIC ${stubs})
target_link_libraries(kiln_stubs PUBLIC kiln_proto)

add_subdirectory(local)
