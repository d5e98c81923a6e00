find_package(OpenSSL REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)
kiln_library(kiln_service kiln_schedule kiln_auth kiln_proto kiln_local ${GRPC_REFLECTION}
             OpenSSL::SSL)
set_source_files_properties(reports.cc PROPERTIES COMPILE_DEFINITIONS KILN_VERSION="${PROJECT_VERSION}")

find_package(Protobuf REQUIRED)
set(health ${PROJECT_BINARY_DIR}/generated/health.pb.cc ${PROJECT_BINARY_DIR}/generated/health.pb.h)
add_custom_command(
  OUTPUT ${health}
  COMMAND protobuf::protoc --cpp_out=${PROJECT_BINARY_DIR}/generated health.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS health.proto)
target_sources(kiln_service PRIVATE ${health})
