#include "route/job_seat.hpp"

#include <system_error>

#include "base/utf8.hpp"
#include "job/finish.hpp"
#include "os/fatal_signals.hpp"

namespace ringscribe::detail {
namespace {

constexpr double seconds_between_tries = 1;

}  // namespace

bool may_take_seat(FileSystem& files, const Place& place, const WriterOptions& options,
                   const std::filesystem::path& run) {
  // A lock on a network file system may not keep out the ranks of other machines.
  return place.role == Place::Role::rank && place.part.empty() &&
         place.joining != Place::Joining::none && options.keep_file_open && !options.upload.store &&
         (files.is_local(run) || (place.rank == 0 && options.ranks == Ranks::sub_runs));
}

JobSeat::JobSeat(WriterState& writer, Reporter& reporter, Services& services)
    : writer_(writer),
      reporter_(reporter),
      services_(services),
      jobs_(services.disk),
      timer_(services.strand, [this] { on_time(); }),
      may_take_seat_(may_take_seat(services.files, writer.place, writer.options, writer.run)) {
  if (writer.seat) {
    take_seat(std::exchange(writer.seat, nullptr));
  }
}

void JobSeat::start() {
  if (keeper_) {
    start_seat();
  }
  if (keeper_ || may_take_seat_) {
    timer_.at(next_beat(steady_seconds(), seconds_between_tries));
  }
}

void JobSeat::start_seat() {
  files_->start([this] { files_->segments().flush(); }, [] {}, true);
  keeper_->start();
}

void JobSeat::take_seat(const std::shared_ptr<RunDirectory>& directory) {
  Place place = writer_.place;
  place.role = Place::Role::combined;
  try {
    files_ = std::make_unique<RunFiles>(writer_, directory, place, reporter_, services_);
  } catch (...) {
    directory->release();
    throw;
  }
  keeper_ = std::make_unique<CurveKeeper>(writer_, *files_, reporter_, services_, nullptr);
}

void JobSeat::on_time() {
  if (closing_) {
    return;
  }
  if (keeper_ && files_->directory().is_taken()) {
    keeper_->abandon([] {});
    files_->close([] {});
    return;
  }
  try {
    if (const auto directory =
            keeper_ ? nullptr : RunDirectory::claim_if_free(services_.files, writer_.run)) {
      take_seat(directory);
      start_seat();
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // Another rank may do better.
  }
  timer_.at(next_beat(steady_seconds(), seconds_between_tries));
}

void JobSeat::close(std::function<void()> then) {
  closing_ = true;
  if (!keeper_) {
    then();
    return;
  }
  keeper_->close([this, then = std::move(then)] { files_->close(then); });
}

void JobSeat::finish(bool has_workers, std::function<void()> then) {
  const Place& place = writer_.place;
  if (!std::exchange(finished_, true) && place.part.empty() &&
      (writer_.options.keep_file_open || place.is_worker()) &&
      place.joining != Place::Joining::none && !writer_.options.upload.store) {
    const auto warnings = std::make_shared<std::vector<std::string>>();
    jobs_.submit(
        [&files = services_.files, &writer = writer_, warnings, has_workers] {
          // Its first worker may have come and gone since its last look.
          if (!has_workers && !writer.place.is_worker() &&
              !JobLogs(files, writer.directory->path(), {}).has_sub_runs()) {
            return;
          }
          const FinishOptions options{
              .exact_scalars = writer.options.exact_scalars,
              .only_when_all_ended = true,
              .on_warning = [&warnings](const std::string& line) { warnings->push_back(line); }};
          const std::filesystem::path run = job_of(files, writer.directory->path());
          finish_job(files, run, options);
          if (!writer.options.sub_run.empty()) {
            finish_job(files, run.parent_path(), options);
          }
        },
        [this, warnings](const std::exception* error) {
          if (error != nullptr && writer_.directory->exists()) {
            warnings->push_back(
                "cannot finish the curves of the job, which `ringscribe combine` can do later: " +
                std::string(error->what()));
          }
          for (const std::string& line : *warnings) {
            reporter_.warn(line);
          }
        });
  }
  jobs_.after_all([this, then = std::move(then)] { keeper_ ? keeper_->abandon(then) : then(); });
}

void JobSeat::compress(std::function<void()> then) {
  files_ ? files_->finish(std::move(then)) : then();
}

}  // namespace ringscribe::detail
