#pragma once

#include <memory>

#include "server/schedule/facilities.h"
#include "server/schedule/session.h"
#include "server/schedule/tenant.h"

namespace kiln::schedule {

// `place` is its part of the tenant's quota of sessions, if it counts as one.
std::shared_ptr<Session> MakeSession(Facilities& facilities, std::shared_ptr<Tenant> tenant,
                                     Quota::Lease place);

}  // namespace kiln::schedule
