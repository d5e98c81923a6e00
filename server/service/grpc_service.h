// The gRPC methods.
#pragma once

#include <grpcpp/impl/service_type.h>
#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>

#include "server/service/backend.h"

namespace kiln::service {

// The user behind a descriptor that was handed to gRPC.
using UserOfDescriptor = std::function<std::optional<uid_t>(int)>;

std::unique_ptr<grpc::Service> MakeGrpcService(Backend& backend, UserOfDescriptor user_of,
                                               bool tcp_may_be_anonymous);

}  // namespace kiln::service
