#include <string>
#include <vector>

#include "format/tag_map.hpp"
#include "program/scalar_rows.hpp"
#include "program/selection.hpp"

namespace ringscribe::program {
namespace {

struct FollowedCurve {
  /// Empty if the tag is not selected.
  std::string label;
  std::int64_t step = 0;
  double wall_time = 0;
  double value = 0;
  bool draft = false;
};

class Follower {
 public:
  Follower(const Arguments& arguments, detail::NameFilter& tags)
      : tags_(tags), rows_(arguments.format) {}

  /// Reads what is new. Without `every_point`, it prints only each curve's last.
  void catch_up(detail::TreeEvents& reader, bool every_point) {
    Progress progress("catching up", !every_point);
    while (const Event* const event = reader.next()) {
      progress.update([&reader] { return reader.bytes_read(); });
      for (const EventValue& value : event->values) {
        if (value.kind == Kind::scalar && value.number) {
          FollowedCurve& curve = curve_of(event->run, value.tag);
          curve.step = event->step;
          curve.wall_time = event->wall_time;
          curve.draft = event->draft;
          curve.value = *value.number;
          if (every_point) {
            print_last(curve);
          }
        }
      }
    }
    for (std::size_t i = 0; !every_point && i < in_order_.size(); ++i) {
      print_last(*in_order_[i]);
    }
    flush_output();
  }

 private:
  FollowedCurve& curve_of(std::string_view run, std::string_view tag) {
    auto& tags = detail::entry_of(runs_, run);
    const std::size_t known = tags.size();
    FollowedCurve& curve = detail::entry_of(tags, tag);
    if (tags.size() != known && tags_(tag)) {
      curve.label = rows_.label(run, tag);
      in_order_.push_back(&curve);
    }
    return curve;
  }

  void print_last(const FollowedCurve& curve) {
    if (!curve.label.empty()) {
      rows_.print_row(curve.label, curve.step, curve.wall_time, curve.value, curve.draft);
    }
  }

  detail::NameFilter& tags_;
  ScalarRows rows_;
  detail::TagMap<detail::TagMap<FollowedCurve>> runs_;
  std::vector<const FollowedCurve*> in_order_;
};

}  // namespace

bool tail(const Arguments& arguments) {
  const bool existed = wait_for_paths(arguments);
  Selection selection(arguments, true);
  Follower follower(arguments, selection.tags);
  follower.catch_up(selection.events, arguments.from_start || !existed);
  if (!arguments.wait) {
    selection.tell_of_filters();
  }
  for (;;) {
    pause_for(250);
    follower.catch_up(selection.events, true);
  }
}

}  // namespace ringscribe::program
