#include <fstream>
#include <map>

#include "machine/host.hpp"
#include "machine/secrets.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using testing::Contains;
using testing::Key;
using testing::Pair;

class MachineFiles : public RunTest {
 protected:
  void put(const std::string& name, const std::string& text) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  std::map<std::string, double> read_machine() {
    detail::read_cgroup(root, readings);
    detail::read_host(root, readings);
    const auto values = readings.take();
    return {values.begin(), values.end()};
  }

  detail::Readings readings;
};

TEST_F(MachineFiles, WhatIsAbsentOrGarbledIsLeftOut) {
  EXPECT_THAT(read_machine(), SizeIs(0));
  for (const char* const name : {"proc/self/cgroup", "proc/stat", "proc/meminfo", "proc/net/dev"}) {
    put(name, "cpu :\n:\n0::/../x\nMemAvailable:");
  }
  EXPECT_THAT(read_machine(), SizeIs(0));
}

TEST_F(MachineFiles, TheTightestLimitAboveTheProcessCounts) {
  put("proc/self/cgroup", "0::/job/task\n");
  put("sys/fs/cgroup/job/task/memory.max", "max\n");
  put("sys/fs/cgroup/job/task/memory.current", "5\n");
  put("sys/fs/cgroup/job/task/cpu.max", "max 100000\n");
  put("sys/fs/cgroup/job/task/io.pressure", "some avg10=1.00 total=0\nfull avg10=0 total=0\n");
  put("sys/fs/cgroup/job/memory.max", "1000\n");
  put("sys/fs/cgroup/job/memory.current", "700\n");
  put("sys/fs/cgroup/job/cpu.max", "150000 100000\n");
  put("sys/fs/cgroup/job/cpu.stat", "nr_periods 10\nnr_throttled 1\n");
  EXPECT_THAT(read_machine(),
              ElementsAre(Pair("cgroup/cpu_limit_percent", 150), Pair("cgroup/memory_bytes", 700),
                          Pair("cgroup/memory_limit_bytes", 1000)));
  put("sys/fs/cgroup/job/cpu.stat", "nr_periods 30\nnr_throttled 6\n");
  put("sys/fs/cgroup/job/task/io.pressure", "some avg10=1.00 total=90\nfull avg10=0 total=0\n");
  EXPECT_THAT(read_machine(), AllOf(Contains(Pair("cgroup/throttled_percent", 25)),
                                    Contains(Pair("cgroup/io_pressure_percent", testing::Gt(0)))));
}

TEST_F(MachineFiles, AContainerOfVersion1SeesItsOwnGroupAtTheTop) {
  put("proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc\n0::/\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  put("sys/fs/cgroup/memory/memory.usage_in_bytes", "42\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_THAT(read_machine(),
              ElementsAre(Pair("cgroup/cpu_limit_percent", 50), Pair("cgroup/memory_bytes", 42)));
}

TEST_F(MachineFiles, ABridgeDoesNotRepeatItsDevice) {
  put("sys/class/net/eth0/device", "");
  put("proc/net/dev", "head\n  eth0: 7 0 0 0 0 0 0 0 9\nbr0: 0 0 0 0 0 0 0 0 0\n");
  put("proc/stat", "cpu  0 0 0 0 0 0 0 0 0 0\n");
  EXPECT_THAT(read_machine(), testing::Not(Contains(Key("machine/sent_bytes_per_second"))));
  put("proc/net/dev", "head\n  eth0: 7 0 0 0 0 0 0 0 9\nbr0: 50 0 0 0 0 0 0 0 50\n");
  put("proc/stat", "cpu  20 0 10 50 10 0 0 10 5 0\n");
  EXPECT_THAT(
      read_machine(),
      ElementsAre(Pair("machine/busy_percent", 40), Pair("machine/received_bytes_per_second", 0),
                  Pair("machine/sent_bytes_per_second", 0), Pair("machine/steal_percent", 10)));
}

std::string masked(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "train");
  return detail::command_without_secrets(arguments);
}

TEST(Secrets, AreMaskedInEverySpelling) {
  const std::vector<std::vector<std::string>> lines{{"--token", "XYZ"},
                                                    {"--token=XYZ"},
                                                    {"--hf_token", "-XYZ"},
                                                    {"-password", "XYZ"},
                                                    {"--apiKey", "XYZ"},
                                                    {"--API-KEY=a XYZ"},
                                                    {"--api-keys", "a", "XYZ"},
                                                    {"+wandb.api_key=XYZ"},
                                                    {"--set", "db.passwd", "XYZ"},
                                                    {"PGPASSWORD=XYZ"},
                                                    {"--client-secret:XYZ"},
                                                    {"--env", "AWS_SECRET_ACCESS_KEY=XYZ"},
                                                    {"--opts=lr=1,authtoken=XYZ"},
                                                    {R"({"auth": {"key": "XYZ"}})"},
                                                    {"-H", "Authorization: Bearer XYZ"},
                                                    {"-H", "Authorization:", "Bearer", "XYZ"},
                                                    {"-c", "run --token XYZ"},
                                                    {"-c", "os.environ['KEY'] = 'XYZ'"},
                                                    {"https://me:XYZ@host/a"},
                                                    {"--db=postgres://me:a@/XYZ@host"},
                                                    {"https://XYZ@host"},
                                                    {"s3://b/k?X-Amz-Signature=XYZ"},
                                                    {"me:XYZ@host"},
                                                    {"hf_XYZabcdefghijklmnopqrstuvwxyz"},
                                                    {"--token", "--key", "XYZ"},
                                                    {"--password", "1234XYZ"},
                                                    {"--tokens", "XYZ"},
                                                    {"--proxy-user", "me:XYZ"},
                                                    {"-u", "me:XYZ"},
                                                    {"--wandb_login", "XYZ"},
                                                    {"--token", "=", "XYZ"},
                                                    {"--token", "--XYZ_3"},
                                                    {"--password", "--XYZ!"}};
  for (const auto& line : lines) {
    EXPECT_THAT(masked(line), AllOf(testing::Not(HasSubstr("XYZ")), HasSubstr("***"))) << line[0];
  }
}

TEST(Secrets, LeaveOtherArgumentsAsTheyAre) {
  EXPECT_EQ(masked({"key.py", "3", "--tokenizer", "gpt2", "--max_tokens=512", "--tokens", "1e9",
                    "--token", "x", "lr=0.1", "--key_dim", "64", "--user", "me", "https://host/a",
                    "it's"}),
            "train key.py 3 --tokenizer gpt2 --max_tokens=512 --tokens 1e9 --token *** lr=0.1 "
            "--key_dim 64 --user me "
            "https://host/a 'it'\\''s'");
}

using Provenance = RunTest;

TEST_F(Provenance, AndTheMonitorWorkFromCpp) {
  const Writer writer(run);
  EXPECT_THROW(writer.monitor_system(std::chrono::seconds(0)), std::invalid_argument);
  writer.monitor_system(std::chrono::milliseconds(10));
  EXPECT_TRUE(writer.provenance({{"compiler", "any"}, {"api_key", "XYZ"}}));
  EXPECT_TRUE(eventually(
      [&] { return writer.flush().ok() && !read_points(run, "system/cpu_percent").empty(); }));
  EXPECT_EQ(writer.close().message(), "");
  EXPECT_EQ(writer.stats().written, 1);
  EXPECT_THAT(
      read_file(files_in(run).front()),
      AllOf(HasSubstr("unit_tests"), HasSubstr("compiler"), testing::Not(HasSubstr("XYZ"))));
}

}  // namespace
}  // namespace ringscribe::test
