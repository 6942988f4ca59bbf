#include "output/flush_waits.hpp"

#include <algorithm>
#include <utility>

#include "output/run_upload.hpp"
#include "upload/schedule.hpp"

namespace ringscribe::detail {

void FlushWaits::add(double deadline, std::function<void()> then) {
  const double now = steady_seconds();
  if (now < last_ended_ + UploadSchedule::flush_pace) {
    last_ended_ = now;
    then();
    return;
  }
  // The rest of the flush gets a tenth of its time, so that a slow store does not fail it.
  constexpr double share_of_time = 0.9;
  constexpr double least_rest = 0.05;
  Wait wait{{}, now + ((deadline - now) * share_of_time) - least_rest, std::move(then)};
  for (RunUpload* const upload : owing_) {
    wait.debts.push_back({upload, upload->hurry(timer_.trigger())});
  }
  waits_.push_back(std::move(wait));
  review();
}

void FlushWaits::review() {
  // The end of a round brings it here. The timer is for a store that falls silent.
  constexpr double between_looks = 0.1;
  const double now = steady_seconds();
  for (Wait& wait : std::exchange(waits_, {})) {
    if (is_over(wait, now)) {
      last_ended_ = now;
      wait.then();
    } else {
      timer_.by(std::min(wait.deadline, now + between_looks));
      waits_.push_back(std::move(wait));
    }
  }
}

void FlushWaits::release() {
  for (const Wait& wait : std::exchange(waits_, {})) {
    wait.then();
  }
}

bool FlushWaits::is_over(Wait& wait, double now) const {
  std::erase_if(wait.debts, [this](const Debt& debt) {
    return !owing_.contains(debt.upload) || debt.upload->has_sent(debt.round);
  });
  // They share the store, so what holds up one would hold up the others in turn.
  return wait.debts.empty() || now >= wait.deadline ||
         !std::ranges::all_of(wait.debts, [now](const Debt& debt) {
           return debt.upload->expects_to_send(debt.round, now);
         });
}

}  // namespace ringscribe::detail
