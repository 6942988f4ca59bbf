#include "view/board.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "query/tree_events.hpp"

namespace ringscribe::detail {

bool Board::refresh(const ReportHandler& on_report) {
  const std::vector<FoundRun> found = search_runs(files_, paths_, notices_to(on_report));
  auto before = std::exchange(runs_, {});
  std::vector<RunView*> views;
  for (const FoundRun& run : found) {
    std::unique_ptr<RunView>& view = runs_[run.name];
    if (const auto known = before.find(run.name);
        known != before.end() && known->second->run().real == run.real) {
      view = std::move(before.extract(known).mapped());
    } else {
      view = std::make_unique<RunView>(files_, run);
    }
    views.push_back(view.get());
  }
  std::atomic<bool> changed = !before.empty();
  run_jobs(
      views.size(),
      [&](std::size_t index, const ReportHandler& report) {
        const std::uint64_t version = views[index]->version();
        views[index]->refresh(found[index], report);
        if (views[index]->version() != version) {
          changed = true;
        }
      },
      on_report);
  return changed;
}

}  // namespace ringscribe::detail
