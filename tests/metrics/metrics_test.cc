#include <gtest/gtest.h>
#include <prometheus/text_serializer.h>

#include "server/metrics/collector.h"

namespace kiln::metrics {
namespace {

class MetricsTest : public testing::Test {
 protected:
  Sources MakeSources() {
    return {&timings_, [this] { return stats_; }, [] { return true; }, {{.name = "card"}}};
  }
  void ExpectLines(std::initializer_list<std::string> lines) {
    const std::string text = prometheus::TextSerializer().Serialize(collector_.Collect());
    for (const std::string& line : lines) {
      EXPECT_NE(text.find("\n" + line + "\n"), std::string::npos) << line << " in\n" << text;
    }
  }
  Timings timings_;
  DaemonStatus stats_;
  Collector collector_{MakeSources()};
};

TEST_F(MetricsTest, ReportsTimingsAndTotals) {
  for (double seconds : {0.25, 0.5, 100.0}) timings_.Observe(schedule::Phase::kCompile, seconds);
  stats_ = {.total = {.jobs_completed = 7}, .disk_cache_hits = 3, .device_bytes = {4096}};
  ExpectLines({R"(kiln_phase_seconds_bucket{phase="compile",le="1"} 2)",
               R"(kiln_phase_seconds_bucket{phase="compile",le="+Inf"} 3)",
               R"(kiln_phase_seconds_sum{phase="compile"} 100.75)",
               R"(kiln_phase_seconds_count{phase="queue"} 0)", "kiln_jobs_completed_total 7",
               R"(kiln_cache_hits_total{cache="disk"} 3)",
               R"(kiln_device_allocated_bytes{device="0",name="card"} 4096)"});
}

TEST_F(MetricsTest, BoundsLabelsAndKeepsCountersRising) {
  for (size_t i = 0; i < kMaxTenantLabels + 10; ++i) {
    stats_.tenants["uid:" + std::to_string(1000 + i)] = {.sessions = 1, .jobs_completed = 2};
  }
  ExpectLines({R"(kiln_tenant_sessions{tenant="other"} 10)"});
  stats_.tenants = {{"uid:1000", {.jobs_completed = 5}}, {"uid:9", {.jobs_completed = 1}}};
  ExpectLines({R"(kiln_tenant_sessions{tenant="other"} 0)",
               R"(kiln_tenant_jobs_completed_total{tenant="other"} 21)",
               R"(kiln_tenant_jobs_completed_total{tenant="uid:1000"} 5)",
               R"(kiln_tenant_jobs_completed_total{tenant="uid:1001"} 2)"});
}

TEST_F(MetricsTest, ATenantsNameStaysText) {
  stats_.tenants["cert:a\"} 1\\"] = {.sessions = 2};
  ExpectLines({R"(kiln_tenant_sessions{tenant="cert:a\"} 1\\"} 2)"});
}

TEST_F(MetricsTest, RefusesABarePortAndOneInUse) {
  EXPECT_FALSE(Exporter::Start("0", MakeSources()).ok());
  const auto first = Exporter::Start("127.0.0.1:0", MakeSources());
  ASSERT_TRUE(first.ok()) << first.status();
  EXPECT_FALSE(
      Exporter::Start("127.0.0.1:" + std::to_string((*first)->port()), MakeSources()).ok());
}

}  // namespace
}  // namespace kiln::metrics
