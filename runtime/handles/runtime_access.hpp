#pragma once

#include <memory>
#include <utility>

#include "os/file_system.hpp"
#include "ringscribe/runtime.hpp"

namespace ringscribe::detail {

struct RuntimeAccess {
  /// A runtime on another file system.
  static Runtime start(const RuntimeOptions& options, std::shared_ptr<FileSystem> files);

  static Runtime adopt(std::shared_ptr<Executor> executor) noexcept {
    return {Runtime::Adopt{}, std::move(executor)};
  }

  static const std::shared_ptr<Executor>& executor(const Runtime& runtime) noexcept {
    return runtime.executor_;
  }
};

}  // namespace ringscribe::detail
