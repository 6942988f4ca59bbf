#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "curve/packer.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/writer_state.hpp"
#include "executor/delivery.hpp"
#include "format/quick_scalar.hpp"
#include "format/scalar_event.hpp"
#include "route/curve_keeper.hpp"
#include "route/media_router.hpp"
#include "route/value_logger.hpp"

namespace ringscribe::detail {

/// Sends each of a writer's values on its way: straight to the file while its tag has one worker
/// and rising steps, or else to the log and the tag's curve. Only its writer's strand uses it.
class Router final : CurveKeeper::Feeder {
 public:
  Router(WriterState& writer, RunFiles& files, Reporter& reporter, const Services& services);

  void add_scalar(const Slot& slot, double wall_time, Origin origin) {
    Track& found = track(slot.header.series());
    if (!found.is_direct_for(origin) || slot.step <= found.last.position) [[unlikely]] {
      add_weighted(slot, 1, wall_time, origin);
      return;
    }
    found.series->recorded.add(1);
    found.last = {slot.step, wall_time, std::bit_cast<double>(slot.value), 1};
    const EventHead head{wall_time, slot.step, found.entry.size()};
    found.entry.write(head.write(segments_.append(head.event_size())), found.last.number);
  }
  /// The same for the first slots, as long as they are scalars of one sender that need no decision.
  /// Returns how many it took.
  std::size_t add_direct(std::span<const Slot> slots, Origin origin);
  /// Whether `add_direct` is worth trying.
  [[nodiscard]] bool may_be_direct(const Slot& slot, Origin origin) const noexcept {
    const std::uint32_t id = slot.header.series();
    return id < tracks_.size() &&
           (tracks_[id].direct_worker == origin.worker || tracks_[id].logs_for(origin));
  }
  /// The same for the scalars of one series, whose slot is otherwise `like`.
  void add_points(Slot like, std::span<const std::int64_t> steps, std::span<const double> values,
                  double wall_time, Origin origin);
  /// A call of a row, which has cargo.
  void add_row(const Slot& slot, Origin origin);
  /// Any call of a row. An empty mask leaves out nothing.
  void add_row(const Slot& slot, const ArrayView& values, const ArrayView& mask, Origin origin);
  /// Many values of the slot's step.
  void add_pool(const Slot& slot, std::span<const double> values, double wall_time, Origin origin);
  void add_weighted(const Slot& slot, double weight, double wall_time, Origin origin);
  /// A scalar whose plain event is a tensor.
  void add_as_tensor(const Slot& slot, bool as_double, double wall_time, Origin origin);
  /// One call's scalars. Those that go straight to the file make one event.
  void add_group(std::span<const Slot> slots, double wall_time, Origin origin);
  /// An event of one series, or with one value for each of several.
  void add_event(std::span<Series* const> series, Encoding& encoded, Origin origin);
  /// A value that stands for no call.
  void add_sample(const Series& series, const Value& value, Origin origin);
  /// The latest value of the scalar that was recorded most often, which follows the program's main
  /// loop.
  std::optional<Value> leading_value();

  Series& series(std::uint32_t id) { return *track(id).series; }
  ValueLogger& logger() noexcept { return logger_; }
  MediaRouter& media() noexcept { return media_; }
  CurveKeeper& keeper() noexcept { return keeper_; }

  /// Brings the tags of the latest row up to date. Call it at the end of each pass, so that their
  /// counts are right, and a second worker of theirs is noticed.
  void close_row() noexcept {
    if (open_.form != nullptr) [[unlikely]] {
      close_open_row();
    }
  }
  /// Says that a thread or a worker has ended.
  void forget(std::uint32_t worker);
  void write_packs() { packer_.write_all(); }
  /// Writes all that is held, and lets every tag start again at any step.
  void restart();
  /// Leaves to a later writer of the same life how far each tag has got.
  void bequeath();

 private:
  struct Track {
    [[nodiscard]] bool is_direct_for(Origin origin) const noexcept {
      return direct_worker == origin.worker && !series->is_shared();
    }
    [[nodiscard]] bool logs_for(Origin origin) const noexcept {
      return gathering != nullptr && gathering->takes(origin);
    }

    Series* series;
    /// The worker whose scalars may take the inline path, or 0.
    std::uint32_t direct_worker = 0;
    /// Whether its values go straight to the file, and the last that did. Otherwise its position is
    /// the highest step so far.
    bool plain = false;
    Value last{lowest_step, 0, 0, 1};
    ScalarEntry entry;
    QuickScalar quick{entry};
    /// Where the last value went that was logged.
    ValueLogger::Gathering* gathering = nullptr;
    /// The first worker seen.
    Origin first = {};
    bool first_ended = false;
    /// Whether it has had values in this life.
    bool begun = false;
    /// Whether it is logged for good, since it has had several values of one step or several
    /// workers.
    bool folded = false;
    /// Whether its scalars have come as events, which may overtake its others.
    bool encoded = false;
    bool only_events = false;
  };

  /// The entries of a row's event, and for each tag its id and where its number goes.
  struct RowForm {
    std::string entries;
    std::vector<std::uint32_t> ids;
    std::vector<std::uint32_t> places;
  };

  /// A row that one worker is writing straight to the file. Its tags' tracks are out of date, since
  /// visiting them would cost more than its event does. Whatever uses a track closes it first.
  struct OpenRow {
    /// Null if none is open.
    const RowForm* form = nullptr;
    std::uint32_t worker = 0;
    std::uint64_t calls = 0;
    Slot last{};
    std::vector<char> last_values;
    /// Room for converting them.
    std::vector<double> numbers;
  };

  const RowForm& form_of(const Series& row);
  /// Returns whether all its tags go straight to the file.
  bool open_row(const Slot& slot, Origin origin);
  void close_open_row() noexcept;
  Track& track(std::uint32_t series) {
    close_row();
    if (series >= tracks_.size()) [[unlikely]] {
      add_tracks(series);
    }
    return tracks_[series];
  }
  void add_tracks(std::uint32_t last_series);
  /// Whether the value may go straight to the file. If so, it is the track's last.
  bool goes_plain(Track& found, const Value& value, Origin origin);
  bool begin_plain(Track& found, std::int64_t step);
  void end_plain(Track& found);
  void log(Track& found, const Value& value, Origin origin, std::uint64_t calls);
  /// The fields that a plain event needs for a weight, or to replace the one before.
  static std::string fields_for(const Track& found, std::int64_t step, double weight);
  void write_direct(std::span<const Slot> slots, double wall_time, Origin origin,
                    std::uint64_t calls, const std::string& fields);
  void add_number_event(Track& found, wire::Event& event, double number, Origin origin,
                        std::uint64_t calls);
  void catch_up() override;
  void on_started_over(const std::string& tag) override { logger_.tell_of_starting_over(tag); }

  WriterState& writer_;
  RunFiles& files_;
  SegmentWriter& segments_;
  CurveKeeper keeper_;
  ValueLogger logger_;
  MediaRouter media_;
  Packer packer_{files_};
  /// By series id.
  std::vector<Track> tracks_;
  /// The ids of those that are `plain`, and of some that were.
  std::vector<std::uint32_t> plain_;
  /// By worker, the ids of the tracks that it was first on.
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> firsts_;
  std::vector<Slot> direct_;
  /// By the id of a row's own series.
  std::unordered_map<std::uint32_t, RowForm> row_forms_;
  std::vector<Slot> row_slots_;
  OpenRow open_;
};

}  // namespace ringscribe::detail
