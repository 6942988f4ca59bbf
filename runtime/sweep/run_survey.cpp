#include "sweep/run_survey.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <nlohmann/json.hpp>

#include "format/kinds.hpp"
#include "format/tag_map.hpp"
#include "sweep/direction.hpp"

namespace ringscribe::detail {
namespace {

/// Lightning records this as -1 whenever it starts, so that TensorBoard shows its hyperparameters.
constexpr std::string_view placeholder_tag = "hp_metric";

bool is_placeholder(std::string_view tag, std::int64_t step, double value) noexcept {
  return value == -1 && step == 0 && tag == placeholder_tag;
}

/// The Hugging Face Trainer records its arguments as a JSON object. Inner objects are flattened.
Hparams arguments_in(const EventValue& value) {
  using Json = nlohmann::json;
  const std::vector<MediaFile> files = media_files(value);
  const auto is_shallow = [](int depth, auto, const Json&) { return depth < 32; };
  const Json all = Json::parse(files.empty() ? "" : files.front().bytes, is_shallow, false);
  Hparams hparams;
  std::vector<std::pair<std::string, const Json*>> objects{{"", &all}};
  while (!objects.empty() && all.is_object()) {
    const auto [prefix, object] = std::move(objects.back());
    objects.pop_back();
    for (const auto& item : object->items()) {
      const Json& setting = item.value();
      const std::string name = prefix + item.key();
      if (setting.is_object()) {
        objects.emplace_back(name + '/', &setting);
      } else if (setting.is_boolean()) {
        hparams[name] = setting.get<bool>();
      } else if (setting.is_number()) {
        hparams[name] = setting.get<double>();
      } else if (!setting.is_null()) {
        hparams[name] = setting.is_string() ? setting.get<std::string>() : setting.dump();
      }
    }
  }
  return hparams;
}

/// One pass over a run.
class RunSurvey {
 public:
  RunSurvey(SweepRun run, const SweepRequest& request) : run_(std::move(run)), request_(request) {}

  /// Returns false, early, if the run turns out to need `apply_restarts`.
  bool read(TreeEvents& events, const BytesHandler& on_bytes) {
    const auto take = [this](const PlainScalars& scalars) {
      scalars.for_each([&](std::string_view tag, double number, std::string_view) {
        add(tag, scalars.step, scalars.wall_time, PointValues::one(number), false);
      });
    };
    const std::uint64_t before = events.bytes_read();
    const auto holds = [&] { return !events.hopes() || (!went_back_ && !events.doubts()); };
    for (BytesReporter reporter(on_bytes); holds() && events.next() != nullptr;) {
      note(events.parsed());
      events.take_plain_scalars(take);
      reporter.reach(events.bytes_read() - before);
    }
    has_abandoned_ = events.has_abandoned();
    return holds();
  }

  RunTraits finish(std::size_t index, SweepRun& run) {
    for (auto& [name, tag, successor] : tags_) {
      traits_.most_points = std::max(traits_.most_points, tag.of_system ? 0 : tag.points);
      if (name.ends_with("/total/non_finite")) {
        run_.with_non_finite.emplace(distribution_of(name).value_or(""));
      }
      run_.scalar_tags += tag.points != 0 ? 1 : 0;
      run_.first_tag = run_.first_tag.empty() && tag.points != 0 ? name : run_.first_tag;
      if (tag.selected && tag.points != 0) {
        end_step(tag);
        tag.curve.sources = {{index, tag.points}};
        tag.curve.summary.finish(request_.last);
        tag.curve.is_left_over = is_left_over(tag);
        run_.curves.emplace(name, std::move(tag.curve));
      }
    }
    for (const Life& life : lives_) {
      if (life.resumed || (life.lowest_step != highest && life.lowest_step > lowest_step_)) {
        traits_.resumed_at = life.began;
      }
    }
    run_.hparams.merge(arguments_);
    run = std::move(run_);
    return std::move(traits_);
  }

 private:
  static constexpr std::int64_t highest = StepRange().last;

  struct Tag {
    bool selected = false;
    bool of_system = false;
    std::int64_t last_step = 0;
    std::uint64_t points = 0;
    /// That of its last point.
    std::size_t life = 0;
    SweepCurve curve = {};
    /// The rows of that step, which count as their mean.
    PointValues latest = {};
    double sum = 0;
    std::uint64_t rows = 0;
  };
  struct Life {
    double began = 0;
    std::uint64_t session = 0;
    bool resumed = false;
    std::int64_t lowest_step = highest;
  };

  [[nodiscard]] bool is_left_over(const Tag& tag) const {
    return has_abandoned_ && std::any_of(lives_.begin() + static_cast<std::ptrdiff_t>(tag.life),
                                         lives_.end(), [&](const Life& later) {
                                           return &later != &lives_[tag.life] &&
                                                  later.lowest_step <= tag.last_step;
                                         });
  }

  void end_step(Tag& tag) const {
    if (const std::uint64_t rows = std::exchange(tag.rows, 0); rows != 0 && request_.scores) {
      tag.curve.summary.add(
          request_.last, tag.last_step,
          rows == 1 ? tag.latest : PointValues::one(tag.sum / static_cast<double>(rows)));
    }
    tag.sum = 0;
  }

  Tag& tag_of(std::string_view name) {
    return tags_.get(name, [&] {
      return Tag{run_.counts && request_.selects && request_.selects(name),
                 name.starts_with(system_prefix)};
    });
  }

  void add(std::string_view name, std::int64_t step, double wall_time, const PointValues& values,
           bool idle) {
    if (!run_.origin) [[unlikely]] {
      const auto bits = [](double number) { return std::bit_cast<std::uint64_t>(number); };
      run_.origin.emplace(bits(opened_.value_or(0)), bits(wall_time), step, bits(values.mean),
                          name);
    }
    Tag& tag = tag_of(name);
    const bool is_score = !idle && !is_placeholder(name, step, values.mean);
    const std::size_t life = lives_.size() - 1;
    const bool is_first = tag.points++ == 0;
    went_back_ |= !is_first && step <= tag.last_step && (tag.selected || tag.life != life);
    if (tag.selected && (is_first || step != tag.last_step)) {
      end_step(tag);
      if (!request_.scores) {
        tag.curve.spacing.add(step);
      }
    }
    tag.last_step = step;
    tag.life = life;
    if (is_score && !tag.of_system) {
      lives_.back().lowest_step = std::min(lives_.back().lowest_step, step);
      lowest_step_ = std::min(lowest_step_, step);
    }
    if (is_score) {
      tag.latest = values;
      tag.sum += values.mean;
      ++tag.rows;
    }
  }

  void note_file(const EventParser& parsed) {
    const Place place = parsed.workers.mark ? place_in(*parsed.workers.mark) : Place{.format = 0};
    const bool is_old = place.format < Place::present_format;
    if (place.role != Place::Role::combined &&
        (!parsed.workers.mark || place.session() != lives_.back().session)) {
      lives_.push_back({parsed.event.wall_time, place.session()});
      of_this_life_.clear();
    }
    lives_.back().resumed = lives_.back().resumed || place.resumed;
    if (parsed.workers.mark) {
      traits_.is_worker = traits_.is_worker || place.is_worker() ||
                          (is_old && place.role == Place::Role::displaced);
      traits_.is_named = place.role == Place::Role::named && !is_old;
      traits_.folded_above = traits_.folded_above || place.folded_above;
      traits_.is_apart = place.joining == Place::Joining::none;
      traits_.joining = std::max(traits_.joining, place.joining);
      run_.key = place.trial || place.part.empty() ? run_.key : place.part;
      run_.is_process =
          run_.is_process || place.role == Place::Role::rank || place.role == Place::Role::child;
    }
  }

  void note(const EventParser& parsed) {
    const Event& event = parsed.event;
    opened_ = opened_.value_or(event.wall_time);
    if (parsed.writer) {
      note_file(parsed);
    }
    lives_.back().resumed = lives_.back().resumed || event.restart;
    traits_.has_combined = traits_.has_combined || parsed.workers.folded;
    for (const EventValue& value : event.values) {
      if (value.kind == Kind::scalar && value.number) {
        add(value.tag, event.step, event.wall_time, parsed.values_behind(value),
            parsed.workers.idle);
      } else if (const auto hparams = hparams_in(value)) {
        NameSet of_earlier_lives;
        unite(run_.hparams, *hparams, of_earlier_lives);
        unite(of_this_life_, *hparams, traits_.changed);
        ++traits_.sessions;
        traits_.session_time = std::max(traits_.session_time, event.wall_time);
      } else if (auto facts = provenance_in(value)) {
        run_.lives[std::string(value.tag)] = *std::move(facts);
      } else if (value.kind == Kind::text && value.tag == trainer_arguments_tag) {
        arguments_ = arguments_in(value);
      } else if (!value.tag.starts_with("_hparams_/") && !facts_of(value.kind).stepless &&
                 !parsed.workers.folded && tag_of(value.tag).selected) {
        ++run_.other_values;
      }
    }
  }

  SweepRun run_;
  const SweepRequest& request_;
  RunTraits traits_;
  TagTable<Tag> tags_;
  std::vector<Life> lives_{1};
  Hparams of_this_life_;
  Hparams arguments_;
  std::int64_t lowest_step_ = highest;
  /// The time of the first event.
  std::optional<double> opened_;
  bool went_back_ = false;
  bool has_abandoned_ = false;
};

/// A placeholder of `Trainer.test` abandons the scores of `Trainer.fit`. This finds them again.
void score_behind_placeholder(const FoundRun& run, std::size_t last, SweepCurve& curve) {
  std::map<std::int64_t, double> points;
  TreeEvents events(run,
                    {.skip_damage = true, .apply_restarts = false, .on_notice = ignore_notice});
  while (const Event* const event = events.next()) {
    for (const EventValue& value : event->values) {
      if (value.tag == placeholder_tag && value.number &&
          !is_placeholder(value.tag, event->step, *value.number)) {
        points.erase(points.lower_bound(event->step), points.end());
        points[event->step] = *value.number;
      }
    }
  }
  for (const auto& [step, value] : points) {
    curve.summary.add(last, step, PointValues::one(value));
  }
  curve.summary.finish(last);
  curve.is_left_over = true;
}

}  // namespace

void unite(Hparams& hparams, const Hparams& added, NameSet& differing) {
  for (const auto& [name, value] : added) {
    HparamValue& known = hparams.try_emplace(name, value).first->second;
    if (key_of(std::exchange(known, value)) != key_of(value)) {
      differing.insert(name);
    }
  }
}

RunTraits survey_run(SweepRun& run, std::size_t index, const SweepRequest& request,
                     const ReadOptions& options, const ReportHandler& report) {
  const auto counts = [&request](std::string_view tag, Kind kind) {
    return kind == Kind::scalar && request.selects && request.selects(tag);
  };
  const BytesHandler on_bytes = bytes_to(report);
  TreeEvents events(run.found, options, {counts, true, on_bytes});
  std::optional<RunSurvey> pass;
  for (; !pass.emplace(run, request).read(events, on_bytes); events.start_again()) {
    run.goes_back = true;
  }
  report({.bytes_read = events.bytes_read() % bytes_between_reports});
  RunTraits traits = pass->finish(index, run);
  if (request.scores) {
    const auto found = run.curves.find(std::string(placeholder_tag));
    if (found != run.curves.end() && found->second.summary.count() == 0 && run.goes_back) {
      score_behind_placeholder(run.found, request.last, found->second);
    }
    std::erase_if(run.curves, [](const auto& one) { return one.second.summary.count() == 0; });
  }
  return traits;
}

}  // namespace ringscribe::detail
