find_package(OpenSSL REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)
kiln_library(kiln_service kiln_schedule kiln_auth kiln_proto kiln_local ${GRPC_REFLECTION}
             OpenSSL::SSL)
set_source_files_properties(reports.cc PROPERTIES COMPILE_DEFINITIONS KILN_VERSION="${PROJECT_VERSION}")
