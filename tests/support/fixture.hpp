#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "ringscribe/ringscribe.hpp"
#include "support/event_files.hpp"
#include "support/temporary_directory.hpp"

namespace ringscribe::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// Under a sanitizer the largest tests do less, and those that it cannot follow are left out.
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

/// A test with a directory of its own.
class RunTest : public testing::Test {
  TemporaryDirectory directory_;

 protected:
  /// Flushes, and reads the writer's run back.
  static std::vector<Point> flushed(const Writer& writer);
  static std::vector<Point> flushed(const Writer& writer, std::string_view tag);

  std::filesystem::path root = directory_.path();
  /// Under `root`, and not yet created.
  std::filesystem::path run = root / "run";
};

/// Collects a writer's errors and warnings. It must outlive the writer.
class Messages {
 public:
  WriterOptions collect(WriterOptions options = {});
  [[nodiscard]] std::vector<std::string> errors() const;
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
};

/// Waits for a condition. The limit only turns a hang into a failure.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

/// Runs `body(index)` on `count` threads, and joins them.
void on_threads(int count, const std::function<void(int)>& body);

/// The message of the `std::invalid_argument` that `call` throws.
std::string refusal(const std::function<void()>& call);

}  // namespace ringscribe::test
