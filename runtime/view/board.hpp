#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "view/run_view.hpp"

namespace ringscribe::detail {

/// The runs of a tree as a viewer shows them. One thread at a time.
class Board {
 public:
  explicit Board(std::vector<std::filesystem::path> paths) : paths_(std::move(paths)) {}
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;
  ~Board() = default;

  /// Finds new runs, and reads what is new in each, several at a time. Returns whether anything may
  /// have changed.
  bool refresh(const ReportHandler& on_report);

  [[nodiscard]] const std::vector<std::filesystem::path>& paths() const noexcept { return paths_; }
  /// By name.
  [[nodiscard]] const std::map<std::string, std::unique_ptr<RunView>>& runs() const noexcept {
    return runs_;
  }

 private:
  FileSystem files_;
  std::vector<std::filesystem::path> paths_;
  std::map<std::string, std::unique_ptr<RunView>> runs_;
};

}  // namespace ringscribe::detail
