#include "sweep/direction.hpp"

#include <algorithm>
#include <vector>

#include "base/words.hpp"
#include "format/event_parser.hpp"

namespace ringscribe::detail {
namespace {

// Each word has a space on both sides. A plural counts too.
constexpr std::string_view losses =
    " loss nll mse rmse mae mape msle xent entropyloss crossentropy ";
constexpr std::string_view faults =
    " error err perplexity ppl wer cer fid kid lpips bpb bpc bpd kl ece brier regret miss failure "
    "fault collision violation timeout fail failed drop dropped lost crash retry retries reject "
    "rejected overrun stall false ";
constexpr std::string_view other_lows =
    " cost latency latencies delay jitter duration elapsed time runtime second sec ms millisecond "
    "us microsecond ns nanosecond cycle memory mem rss byte ";
constexpr std::string_view highs =
    " accuracy acc reward rew return score f1 auc auroc auprc precision recall map iou miou dice "
    "bleu rouge meteor psnr ssim mrr ndcg r2 mcc success win likelihood throughput bandwidth speed "
    "speedup hit fps sps qps rps tps ops iops flop tflop mfu ";
constexpr std::string_view units_of_time = " s sec second ms us ns min minute hour ";
constexpr std::string_view held_out = " val valid validation eval evaluation test dev ";
/// They end tags that have no better or worse, whatever comes before them.
constexpr std::string_view neutral = " count argmax finite std lr scale weight coef norm ";
/// They may turn a name around, as in `survival_time` and `memory_free`.
constexpr std::string_view reversing = " survival alive uptime free ";

bool is_among(std::string_view list, std::string_view word) {
  const auto has = [list](std::string_view one) {
    return list.find(' ' + std::string(one) + ' ') != std::string_view::npos;
  };
  return has(word) ||
         (word.size() > 3 && word.ends_with('s') && has(word.substr(0, word.size() - 1))) ||
         (word.size() > 5 && word.ends_with("es") && has(word.substr(0, word.size() - 2)));
}

bool any_among(std::string_view list, const std::vector<std::string>& words) {
  return std::ranges::any_of(words, [list](const auto& word) { return is_among(list, word); });
}

/// Whether it is one for which lower is better, as in `time/fps` it is not. "Per" makes a speed.
std::optional<bool> last_word_that_tells(const std::vector<std::string>& words,
                                         bool is_per_second) {
  const auto is_low = [](std::string_view word) {
    return is_among(faults, word) || is_among(other_lows, word);
  };
  for (std::size_t at = words.size(); at-- > 0;) {
    const std::string& word = words[at];
    const std::string before = at != 0 ? words[at - 1] : "none";
    if (is_among(units_of_time, word) && (before == "per" || is_per_second)) {
      return false;
    }
    if (is_low(word)) {
      return true;
    }
    // A rate is as good as what it counts.
    if (word == "rate" || word == "rates") {
      const bool tells = at == 0 || is_low(before) || is_among(highs, before);
      return tells ? std::optional(is_low(before)) : std::nullopt;
    }
    if (is_among(highs, word)) {
      return word == "score" && is_low(before);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<bool> lowest_is_best(std::string_view tag) {
  const std::vector<std::string> words = words_of(tag);
  const std::string& last = words.back();
  const std::string before = words.size() > 1 ? words[words.size() - 2] : "";
  if (is_among(neutral, last) || tag.ends_with("/max_step")) {
    return std::nullopt;
  }
  // That of a distribution counts its values, whatever they are.
  if (tag.ends_with("/rate") && (distribution_of(tag) || !is_among(faults, before))) {
    return false;
  }
  if (any_among(losses, words)) {
    return true;
  }
  // `errors_per_second` counts errors, `time_to_accuracy` is a time, and `fid_score` is a FID.
  const std::vector<std::string> own = words_of(tag.substr(tag.rfind('/') + 1));
  if (any_among(reversing, own)) {
    return std::nullopt;
  }
  const auto link =
      std::ranges::find_if(own, [](const auto& one) { return one == "to" || one == "until"; });
  if (any_among(faults, own) || (link != own.end() && any_among(other_lows, {own.begin(), link}))) {
    return true;
  }
  if (const auto told = last_word_that_tells(words, tag.ends_with("/s"))) {
    return told;
  }
  // Most distributions are of times.
  return distribution_of(tag) ? std::optional(true) : std::nullopt;
}

Prominence prominence_of(std::string_view tag, bool of_training) {
  const std::vector<std::string> words = words_of(tag);
  const bool is_ours = tag.starts_with('_') || is_housekeeping(tag);
  int rank = lowest_is_best(tag) ? 1 : 2;
  rank = rank == 1 && any_among(losses, words) ? 0 : rank;
  return {is_ours ? 3 : rank, !any_among(of_training ? " train training " : held_out, words),
          tag.size(), std::string(tag)};
}

std::optional<std::string_view> distribution_of(std::string_view tag) {
  constexpr std::string_view total = "/total";
  const std::string_view stem = tag.substr(0, tag.rfind('/'));
  const std::string_view name = tag.substr(std::min(stem.size() + 1, tag.size()));
  const bool is_quantile = name.size() > 1 && name[0] == 'p' && name[1] >= '0' && name[1] <= '9';
  constexpr std::string_view others = " mean min max count rate non_finite histogram ";
  if (!stem.ends_with(total) || name.empty() ||
      (!is_quantile && others.find(' ' + std::string(name) + ' ') == std::string_view::npos)) {
    return std::nullopt;
  }
  return stem.substr(0, stem.size() - total.size());
}

}  // namespace ringscribe::detail
