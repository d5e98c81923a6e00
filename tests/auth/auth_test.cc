#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <vector>

#include "server/auth/authenticator.h"
#include "server/auth/rate_limiter.h"

namespace kiln::auth {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

const std::string kFirst = "first-secret-0123456789";
const std::string kSecond = "second-secret-0123456789";

class AuthTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }
  const std::filesystem::path& Write(const std::string& text) {
    std::ofstream(path_) << text;
    return path_;
  }
  const std::filesystem::path path_ = testing::TempDir() + "tokens" + std::to_string(getpid());
};

TEST_F(AuthTest, ReadsAFileAsEditorsSaveIt) {
  auto file = TokenFile::Open(Write("\xEF\xBB\xBF"
                                    "ann " +
                                    kFirst + "\r\n\r\n# staff\r\n  bob\t" + kSecond + " # new"),
                              {});
  ASSERT_TRUE(file.ok()) << file.status();
  EXPECT_EQ((*file)->NameOf(kFirst), "ann");
  EXPECT_EQ((*file)->NameOf(kSecond), "bob");
  EXPECT_EQ((*file)->NameOf(kFirst.substr(1)), std::nullopt);
  EXPECT_EQ((*file)->NameOf(""), std::nullopt);
}

TEST_F(AuthTest, NamesTheFaultyLineAndNeverItsText) {
  const std::string good = "ann " + kFirst + "\n";
  for (const std::string& line : {kSecond, "bob short-secret" + std::string(" x"), "bob " + kFirst,
                                  std::string("bob secret"), "bob \"" + kSecond + "\""}) {
    const absl::Status status = TokenFile::Open(Write(good + line), {}).status();
    EXPECT_NE(status.message().find("line 2"), std::string::npos) << status;
    EXPECT_EQ(status.message().find("secret"), std::string::npos) << status;
  }
  EXPECT_FALSE(TokenFile::Open(path_ / "missing", {}).ok());
  EXPECT_FALSE(TokenFile::Open(path_.parent_path(), {}).ok());
}

TEST_F(AuthTest, RevokesEvenWhenTheNewFileIsFaultyOrGone) {
  std::vector<std::string> warnings;
  auto file = *TokenFile::Open(Write("ann " + kFirst),
                               [&](const std::string& text) { warnings.push_back(text); });
  const auto start = TokenFile::Clock::now();
  Write("oops\nann " + kSecond);
  EXPECT_EQ(file->NameOf(kFirst, start + seconds(2)), std::nullopt);
  EXPECT_EQ(file->NameOf(kSecond, start + seconds(4)), "ann");
  EXPECT_EQ(warnings.size(), 1);
  std::filesystem::remove(path_);
  EXPECT_EQ(file->NameOf(kSecond, start + seconds(6)), std::nullopt);
  Write("ann " + kFirst);
  EXPECT_EQ(file->NameOf(kFirst, start + seconds(6)), "ann");
}

TEST_F(AuthTest, TellsTenantsAndAdminsApart) {
  auto auth = *Authenticator::Create(
      {.token_file = Write("ops " + kFirst + "\nann " + kSecond), .admins = {"token:ops"}});
  const auto describe = [&](const Caller& caller) -> std::string {
    const auto identity = auth->Identify(caller);
    if (!identity.ok()) return absl::StatusCodeToString(identity.status().code());
    return identity->tenant + (RequireAdmin(*identity, "tuning").ok() ? " admin" : "");
  };
  const uid_t own = geteuid();
  EXPECT_EQ(describe({.token = kFirst}), "token:ops admin");
  EXPECT_EQ(describe({.token = kSecond, .uid = own}), "token:ann");
  EXPECT_EQ(describe({.certificate = "ops"}), "cert:ops");
  EXPECT_EQ(describe({.uid = own}), "uid:" + std::to_string(own) + " admin");
  EXPECT_EQ(describe({.uid = own + 1}), "uid:" + std::to_string(own + 1));
  EXPECT_EQ(describe({.may_be_anonymous = true}), "anonymous");
  EXPECT_EQ(describe({}), "UNAUTHENTICATED");
  EXPECT_EQ(describe({.token = "wrong", .uid = own, .may_be_anonymous = true}), "UNAUTHENTICATED");
  EXPECT_EQ(describe({.certificate = "a\nb"}), "UNAUTHENTICATED");
  EXPECT_FALSE(Authenticator::Create({.admins = {"ops"}}).ok());
}

TEST(RateLimiterTest, AllowsABurstAndThenTheRateForEachTenant) {
  RateLimiter limiter(100);
  const auto start = RateLimiter::Clock::now();
  const auto admitted = [&](const std::string& tenant, milliseconds later) {
    int count = 0;
    for (int i = 0; i < 1000; ++i) count += limiter.Admit(tenant, start + later).ok();
    return count;
  };
  EXPECT_EQ(admitted("ann", milliseconds(0)), 100);
  EXPECT_EQ(admitted("bob", milliseconds(0)), 100);
  EXPECT_EQ(admitted("ann", milliseconds(250)), 25);
  EXPECT_EQ(admitted("ann", seconds(60)), 100);
  EXPECT_TRUE(RateLimiter(0).Admit("ann").ok());
}

}  // namespace
}  // namespace kiln::auth
