#include "support/fixture.hpp"

#include <chrono>
#include <thread>

namespace ringscribe::test {

std::vector<Point> RunTest::flushed(const Writer& writer) {
  EXPECT_EQ(writer.flush().message(), "");
  return read_points(writer.directory());
}

std::vector<Point> RunTest::flushed(const Writer& writer, std::string_view tag) {
  EXPECT_EQ(writer.flush().message(), "");
  return read_points(writer.directory(), tag);
}

WriterOptions Messages::collect(WriterOptions options) {
  options.on_error = [this](const Status& status) {
    const std::scoped_lock lock(mutex_);
    errors_.push_back(status.message());
  };
  options.on_warning = [this](std::string_view message) {
    const std::scoped_lock lock(mutex_);
    warnings_.emplace_back(message);
  };
  return options;
}

std::vector<std::string> Messages::errors() const {
  const std::scoped_lock lock(mutex_);
  return errors_;
}

std::vector<std::string> Messages::warnings() const {
  const std::scoped_lock lock(mutex_);
  return warnings_;
}

bool eventually(const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

void on_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) {
    threads.emplace_back(body, index);
  }
}

std::string refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace ringscribe::test
