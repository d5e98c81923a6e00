// Several devices, through the daemon.
#include <gtest/gtest.h>

#include "tests/support/daemon.h"

namespace kiln::test {
namespace {

TEST(TwoDevices, ASessionStaysOnOneAndTheNextTakesTheOther) {
  const Daemon daemon(
      {.flags = {"--device=cpu"}, .environment = {{"POCL_DEVICES", "pthread pthread"}}});
  // A job that names a device is refused if its buffer is on another.
  const auto expect_on = [](int device, const Client& client, const Buffer& buffer) {
    EXPECT_NO_THROW(client.Run(Blas{.routine = Routine::kScal}, {buffer}, {.device = device}));
    EXPECT_THROW(client.Run(Blas{.routine = Routine::kScal}, {buffer}, {.device = 1 - device}),
                 Error);
  };
  const Client first = daemon.Connect();
  const Client second = daemon.Connect();
  const Buffer kept = first.Allocate(1 << 20);
  expect_on(0, first, kept);
  expect_on(0, first, first.Allocate(400));
  expect_on(1, second, second.Allocate(400));
}

}  // namespace
}  // namespace kiln::test
